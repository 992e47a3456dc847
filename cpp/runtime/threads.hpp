// How many threads the process may use, where they come from, and keeping them safe across fork.
#pragma once

#include "runtime/scalars.hpp"

namespace robustelm {

// Those in the affinity mask.
int processors();

// The least of the processors, the cgroup's CPU quota, and OpenMP's current limit or, in a build
// without it, OMP_NUM_THREADS.
int available_threads();

// Calls `body(0)` on this thread and, meanwhile, `body(1)` and so on, each on another. Any of those
// may be left out, if its thread can't start or wakes too late. `body` must not throw.
void run_together(int threads, Callback<void(int thread)> body);

bool has_openmp();

// Call once, when the module loads.
void guard_fork();

}  // namespace robustelm

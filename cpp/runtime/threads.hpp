// How many threads the process may use, and keeping them safe across fork.
#pragma once

namespace robustelm {

// The least of OpenMP's current limit, the affinity mask and the cgroup's CPU quota.
int available_threads();

// False in a build without it, and in a forked child that can't use it.
bool has_openmp();

// Call once, when the module loads.
void guard_fork();

}  // namespace robustelm

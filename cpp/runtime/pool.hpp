// The core's own threads, for where OpenMP is absent or unsafe.
#pragma once

#include "runtime/scalars.hpp"

namespace robustelm {

// `run_together` on std::threads, which are kept for later calls from any thread.
void run_on_pool(int threads, Callback<void(int thread)> body);

// For a forked child, which has the pool's records but none of its threads.
void forget_pool();

}  // namespace robustelm

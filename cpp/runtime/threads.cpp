#include "runtime/threads.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/pool.hpp"
#include "runtime/quota.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif
#ifndef _WIN32
#include <pthread.h>
#include <sched.h>
#endif

namespace robustelm {
namespace {

constexpr int kUnlimited = std::numeric_limits<int>::max();

// Read when the module loads. A function's static would be read under a lock, which a fork could
// leave held for ever.
const int quota_threads = cpu_quota().value_or(kUnlimited);

// Whether the process is a fork that hasn't called exec. Such a fork may have come before this
// module was loaded, from a parent in which another library had started OpenMP's threads.
bool began_as_fork() {
#ifdef __linux__
  constexpr unsigned kForkedWithoutExec = 0x40;  // PF_FORKNOEXEC
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status, '\0');
  const char* after_name = std::strrchr(status.c_str(), ')');
  unsigned flags = kForkedWithoutExec;  // the safe answer, if there is no telling
  if (after_name) std::sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags);
  return flags & kForkedWithoutExec;
#else
  return false;
#endif
}

[[maybe_unused]] bool forked = began_as_fork();

#ifdef _OPENMP

// The size of the team that OpenMP keeps for this thread.
thread_local int openmp_team = 1;

int requested_threads() {
  return omp_in_parallel() ? 1 : std::min(omp_get_max_threads(), omp_get_thread_limit());
}

// Whether the process can have this many more threads at once.
bool can_start(int count) {
  std::mutex gate;
  std::vector<std::thread> trials;
  try {
    const std::lock_guard closed(gate);
    while (count > 0) {
      trials.emplace_back([&] { const std::lock_guard passed(gate); });
      --count;
    }
  } catch (const std::exception&) {  // `count` says so
  }
  for (std::thread& trial : trials) trial.join();
  return count == 0;
}

// OpenMP ends the process if a thread can't start. It starts some for a nested team, for a larger
// one, and again after a smaller one. In a forked child it may wait for threads that are gone.
bool openmp_is_safe(int threads) {
  return !forked && threads >= openmp_team && threads <= available_threads() &&
         can_start(threads - openmp_team);
}

// Ends our team, or another user of the same OpenMP would wait for it in the child. LLVM's runtime
// sees to that by itself.
[[maybe_unused]] void before_fork() {
#ifndef KMP_VERSION_MAJOR
  if (openmp_team > 1 && omp_pause_resource_all(omp_pause_soft) == 0) openmp_team = 1;
#endif
}

#else

// joblib and Dask set this variable for their workers.
const int variable_threads = [] {
  const char* text = std::getenv("OMP_NUM_THREADS");
  const int count = text ? std::atoi(text) : 0;
  return count > 0 ? count : kUnlimited;
}();

int requested_threads() { return variable_threads; }

[[maybe_unused]] void before_fork() {}

#endif

}  // namespace

int processors() {
#ifdef _OPENMP
  // When OpenMP binds threads, it narrows this thread's mask to one place.
  if (omp_get_proc_bind() != omp_proc_bind_false) return omp_get_num_procs();
#endif
#ifdef __linux__
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max<int>(std::thread::hardware_concurrency(), 1);
}

int available_threads() { return std::min({requested_threads(), processors(), quota_threads}); }

void run_together(int threads, Callback<void(int thread)> body) {
#ifdef _OPENMP
  if (openmp_is_safe(threads)) {
    openmp_team = threads;
#pragma omp parallel num_threads(threads)
    body(omp_get_thread_num());
    return;
  }
#endif
  run_on_pool(threads, body);
}

bool has_openmp() {
#ifdef _OPENMP
  return true;
#else
  return false;
#endif
}

void guard_fork() {
#ifndef _WIN32
  pthread_atfork(before_fork, nullptr, [] {
    forked = true;
    forget_pool();
  });
#endif
}

}  // namespace robustelm

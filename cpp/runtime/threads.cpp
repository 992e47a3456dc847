#include "runtime/threads.hpp"

#ifdef _OPENMP
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>

#ifndef _WIN32
#include <pthread.h>
#endif

namespace robustelm {
namespace {

constexpr double kNoQuota = std::numeric_limits<int>::max();

bool pool_lost = false;  // in a forked child that must stay on one thread

// cgroup v2 keeps "quota period" in one file, v1 in two; no limit reads "max" or -1.
double quota_in(const std::string& folder) {
  double quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kNoQuota;
}

// The tightest quota, in processors, on this process's cgroup or any above it.
int read_quota() {
  double quota = kNoQuota;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {  // "id:controllers:/path"
    const auto first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    std::string path = line.substr(second + 1) + "/";
    for (auto end = path.rfind('/'); end != std::string::npos; end = path.rfind('/')) {
      path.resize(end);
      quota = std::min(quota, quota_in("/sys/fs/cgroup/" + controllers + path));
    }
  }
  return static_cast<int>(std::ceil(quota));
}

}  // namespace

int available_threads() {
  static const int quota = read_quota();
  if (pool_lost || omp_in_parallel()) return 1;
  return std::max(1, std::min({omp_get_max_threads(), omp_get_num_procs(), quota}));
}

bool has_openmp() { return !pool_lost; }

// A child inherits the runtime's record of its pool but not the threads, and would wait for ever.
void guard_fork() {
#if !defined(_WIN32) && defined(KMP_VERSION_MAJOR)
  // LLVM's runtime recovers by itself, unless this variable stops it. scikit-learn sets it.
  pthread_atfork(nullptr, nullptr, [] { pool_lost |= std::getenv("KMP_INIT_AT_FORK") != nullptr; });
#elif !defined(_WIN32)
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif
}

}  // namespace robustelm

#else

namespace robustelm {

int available_threads() { return 1; }
bool has_openmp() { return false; }
void guard_fork() {}

}  // namespace robustelm

#endif

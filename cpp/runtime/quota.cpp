// The files' formats are those of proc(5) and cgroups(7).
#include "runtime/quota.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <sstream>

namespace robustelm {
namespace {

constexpr double kNoQuota = std::numeric_limits<int>::max();

bool lists_cpu(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

// Version 2 keeps "quota period" in one file, version 1 in two; no limit reads "max" or -1.
double quota_in(const std::string& folder) {
  double quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? quota / period : kNoQuota;
}

// The process's place in version 2's one hierarchy, or in version 1's hierarchy for the CPU.
std::string cgroup_of(const std::string& process, bool unified) {
  std::ifstream memberships(process + "/cgroup");
  std::string id, controllers, path;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, path)) {
    if (unified ? controllers.empty() : lists_cpu(controllers)) return path;
  }
  return "/";
}

// A mount shows the hierarchy from `root` down. In a container that is seldom the top.
double quota_under(const std::string& mount, std::string root, std::string cgroup) {
  if (root != "/") root += "/";
  cgroup += "/";
  std::string path = "/" + (cgroup.rfind(root, 0) == 0 ? cgroup.substr(root.size()) : "");
  double quota = kNoQuota;
  for (auto end = path.rfind('/'); end != std::string::npos; end = path.rfind('/')) {
    path.resize(end);
    quota = std::min(quota, quota_in(mount + path));
  }
  return quota;
}

}  // namespace

std::optional<int> cpu_quota(const std::string& process) {
  double quota = kNoQuota;
  std::ifstream mounts(process + "/mountinfo");
  // "id parent device root mount ... - type source options"
  for (std::string line; std::getline(mounts, line);) {
    const auto dash = line.find(" - cgroup");
    if (dash == std::string::npos) continue;
    std::string skipped, root, mount, type, options;
    std::istringstream(line) >> skipped >> skipped >> skipped >> root >> mount;
    std::istringstream(line.substr(dash)) >> skipped >> type >> skipped >> options;
    const bool unified = type == "cgroup2";
    if (unified || lists_cpu(options)) {
      quota = std::min(quota, quota_under(mount, root, cgroup_of(process, unified)));
    }
  }
  if (quota == kNoQuota) return std::nullopt;
  return static_cast<int>(std::ceil(quota));
}

}  // namespace robustelm

// The CPU quota, read from made-up copies of /proc and /sys.
#include <filesystem>
#include <fstream>
#include <random>

#include "runtime/quota.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

struct MadeUpSystem {
  const std::filesystem::path top = std::filesystem::temp_directory_path() /
                                    ("robustelm-" + std::to_string(std::random_device()()));

  ~MadeUpSystem() { std::filesystem::remove_all(top); }

  void add(const std::string& file, const std::string& line) const {
    std::filesystem::create_directories((top / file).parent_path());
    std::ofstream(top / file, std::ios::app) << line << "\n";
  }
  void mount(const std::string& root, const std::string& folder, const std::string& kind) const {
    add("mountinfo", "7 1 0:5 " + root + " " + (top / folder).string() + " rw shared:4 - " + kind);
  }
  int quota() const { return cpu_quota(top.string()).value_or(-1); }
};

TEST_CASE_FIXTURE(MadeUpSystem, "Without cgroups there is no quota") { CHECK(quota() == -1); }

TEST_CASE_FIXTURE(MadeUpSystem, "Version 2's tightest quota above the process counts") {
  add("cgroup", "0::/pods/a:b/worker");
  mount("/", "any", "cgroup2 cgroup2 rw,nsdelegate");
  add("any/pods/a:b/worker/cpu.max", "max 100000");
  add("any/pods/other/cpu.max", "100000 100000");
  CHECK(quota() == -1);
  add("any/pods/a:b/cpu.max", "800000 100000");
  add("any/pods/cpu.max", "125000 50000");
  CHECK(quota() == 3);
}

TEST_CASE_FIXTURE(MadeUpSystem, "Version 1's is found under a container's own root") {
  add("cgroup", "5:cpuset:/elsewhere\n4:cpuacct,cpu:/docker/1f/job\n0::/");
  mount("/docker/1f", "cpu,cpuacct", "cgroup cgroup rw,cpuacct,cpu");
  add("cpu,cpuacct/cpu.cfs_quota_us", "-1");
  add("cpu,cpuacct/cpu.cfs_period_us", "100000");
  CHECK(quota() == -1);
  add("cpu,cpuacct/job/cpu.cfs_quota_us", "20000");
  add("cpu,cpuacct/job/cpu.cfs_period_us", "100000");
  CHECK(quota() == 1);
}

}  // namespace
}  // namespace robustelm

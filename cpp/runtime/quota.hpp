// The CPU quota that Linux's control groups set, as containers and service managers do.
#pragma once

#include <optional>
#include <string>

namespace robustelm {

// The tightest quota on the process's cgroup or any above it, rounded up to whole processors.
// `process` is its folder in /proc.
std::optional<int> cpu_quota(const std::string& process = "/proc/self");

}  // namespace robustelm

// Where a fit's time went.
#pragma once

#include <chrono>
#include <utility>
#include <vector>

namespace robustelm {

// The seconds that each step of a fit took.
class Trace {
 public:
  // Books the time since the last mark.
  void mark(const char* step) {
    const Clock::time_point before = std::exchange(last_, Clock::now());
    steps.emplace_back(step, std::chrono::duration<double>(last_ - before).count());
  }

  std::vector<std::pair<const char*, double>> steps;

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
};

}  // namespace robustelm

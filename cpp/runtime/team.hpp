// The threads of one call into the core, to which the first of them hands out tasks.
//
// A fit has hundreds of short parallel loops. As an OpenMP region, each would wait at a barrier
// for every thread, and on a busy machine a thread can be away for milliseconds. Here the leader
// waits only for tasks that a thread has taken, and does the rest itself.
#pragma once

#include <array>
#include <atomic>
#include <exception>
#include <vector>

#include "runtime/buffer.hpp"

namespace robustelm {

enum class Schedule {
  ranges,   // each thread starts on its own range of tasks, so that its cache stays warm
  in_order  // threads take the next task in line; put the longest first
};

using Task = Callback<void(Index task, int thread)>;

// The seconds for which the calling thread has led loops, by their number of tasks; the last place
// has all longer loops too. The rest of a call's time is serial.
using LoopSeconds = std::array<double, 65>;
const LoopSeconds& loop_seconds();

class Team {
 public:
  explicit Team(int size) : ranges_(size) {}

  int size() const { return static_cast<int>(ranges_.size()); }

  // For thread 0. Runs every task once on threads 0 to threads - 1; rethrows the first exception.
  void lead(int threads, Index tasks, Task task, Schedule schedule);
  void dismiss() { dismissed_ = true; }

  // For every other thread. Returns once dismissed.
  void follow(int thread);

 private:
  struct alignas(kCacheLine) Range {
    std::atomic<Index> next;
    Index end;
  };

  void work(int thread);

  std::vector<Range> ranges_;
  // Odd while a loop is open. The leader changes the fields below only while it is even and no
  // follower is inside.
  alignas(kCacheLine) std::atomic<unsigned> loop_{0};
  std::atomic<bool> dismissed_{false}, failed_{false};
  const Task* task_ = nullptr;
  int threads_ = 0, range_count_ = 0;
  std::exception_ptr failure_;
  alignas(kCacheLine) std::atomic<int> inside_{0};
};

}  // namespace robustelm

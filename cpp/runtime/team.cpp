#include "runtime/team.hpp"

#include <algorithm>

#include "runtime/waiting.hpp"

namespace robustelm {
namespace {

thread_local LoopSeconds seconds_led{};

}  // namespace

const LoopSeconds& loop_seconds() { return seconds_led; }

void Team::work(int thread) {
  try {
    // A thread that has finished its own range helps with the others.
    for (int offset = 0; offset < range_count_; ++offset) {
      Range& range = ranges_[(thread + offset) % range_count_];
      for (Index index; !failed_ && (index = range.next++) < range.end;) (*task_)(index, thread);
    }
  } catch (...) {
    if (!failed_.exchange(true)) failure_ = std::current_exception();
  }
}

void Team::lead(int threads, Index tasks, Task task, Schedule schedule) {
  const auto start = std::chrono::steady_clock::now();
  task_ = &task;
  threads_ = threads;
  range_count_ = schedule == Schedule::ranges ? threads : 1;
  for (int range = 0; range < range_count_; ++range) {
    ranges_[range].next.store(tasks * range / range_count_, std::memory_order_relaxed);
    ranges_[range].end = tasks * (range + 1) / range_count_;
  }
  ++loop_;
  work(0);
  ++loop_;
  wait_until([&] { return inside_ == 0; });
  seconds_led[std::min<std::size_t>(tasks, seconds_led.size() - 1)] +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (!failed_) return;
  failed_ = false;
  std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::follow(int thread) {
  for (unsigned joined = 0, loop = 0;; joined = loop) {
    wait_until([&] { return dismissed_ || ((loop = loop_) % 2 == 1 && loop != joined); });
    if (dismissed_) return;
    ++inside_;
    if (loop_ == loop && thread < threads_) work(thread);
    --inside_;
  }
}

}  // namespace robustelm

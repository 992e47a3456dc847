// The threads and the interrupt check of one call into the core.
#pragma once

#include <algorithm>
#include <chrono>

#include "runtime/types.hpp"

namespace robustelm {

enum class Schedule {
  ranges,   // each thread starts on its own range of tasks, so that its cache stays warm
  in_order  // threads take the next task in line; put the longest first
};

class Runtime {
 public:
  using Task = Callback<void(Index task, int thread)>;

  // `threads` is 0 for as many as are available. `interrupt` throws to abandon the call.
  explicit Runtime(int threads = 0, void (*interrupt)() = nullptr)
      : threads_(threads), interrupt_(interrupt) {}

  // The threads worth waking for `flops` of work in `tasks` pieces.
  int threads_for(Index tasks, double flops) const;

  // Runs every task once, and rethrows the first exception. Results stay the same at any thread
  // count as long as the split into tasks depends on the data's shape alone, and each task writes
  // to a place of its own.
  void run(int threads, Index tasks, Task task, Schedule schedule = Schedule::ranges) const;

  // Checks for an interrupt, at most every few hundredths of a second. For the calling thread only.
  void poll() const;

 private:
  using Clock = std::chrono::steady_clock;

  mutable int threads_;
  void (*interrupt_)();
  mutable Clock::time_point next_poll_{};
};

// Rows cut into consecutive blocks of one size, of which the last may be short.
struct Blocks {
  Index rows;
  Index size;

  Index count() const { return ceil_div(rows, size); }
  Index begin(Index block) const { return block * size; }
  Index length(Index block) const { return std::min(size, rows - block * size); }
};

// At most 64 blocks, each a multiple of `step` rows: few enough to keep a partial sum for each.
inline Blocks slabs_of(Index rows, Index step) {
  return {rows, round_up(std::max<Index>(ceil_div(rows, 64), 1), step)};
}

}  // namespace robustelm

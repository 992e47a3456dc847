// The threads and the interrupt check of one call into the core.
#pragma once

#include <algorithm>
#include <chrono>

#include "runtime/team.hpp"

namespace robustelm {

class Runtime {
 public:
  // Throws to abandon the call.
  using Interrupt = void (*)();

  // A runtime of one thread.
  explicit Runtime(Interrupt interrupt = nullptr) : interrupt_(interrupt) {}

  // Calls `body` with a runtime of `threads` threads, or of as many as are available if that is 0.
  // `flops` is the call's rough size; a small one wakes no thread.
  static void launch(int threads, double flops, Interrupt interrupt,
                     Callback<void(const Runtime&)> body);

  // The threads worth using for `flops` of work in `tasks` pieces.
  int threads_for(Index tasks, double flops) const;

  // Runs every task once, and rethrows the first exception. Results stay the same at any thread
  // count as long as the split into tasks depends on the data's shape alone, and each task writes
  // to a place of its own. A task may not call `run` itself.
  void run(int threads, Index tasks, Task task, Schedule schedule = Schedule::ranges) const;

  // Checks for an interrupt, at most every few hundredths of a second. For the calling thread only.
  void poll() const;

 private:
  using Clock = std::chrono::steady_clock;

  Team* team_ = nullptr;
  Interrupt interrupt_;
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

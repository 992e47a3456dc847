#include "runtime/runtime.hpp"

#include <atomic>
#include <exception>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/threads.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace robustelm {
namespace {

// A few microseconds of work, which is what handing work to a thread costs.
constexpr double kFlopsPerThread = 1.5e5;
constexpr std::chrono::milliseconds kPollInterval{50};

struct alignas(kCacheLine) TaskRange {
  std::atomic<Index> next;
  Index end;
};

int this_thread() {
#ifdef _OPENMP
  return omp_get_thread_num();
#else
  return 0;
#endif
}

}  // namespace

int Runtime::threads_for(Index tasks, double flops) const {
  const double useful = std::min(static_cast<double>(tasks), flops / kFlopsPerThread);
  if (useful < 2 || !has_openmp()) return 1;
  if (threads_ == 0) threads_ = available_threads();
  return static_cast<int>(std::min(useful, static_cast<double>(threads_)));
}

void Runtime::poll() const {
  if (!interrupt_) return;
  const Clock::time_point now = Clock::now();
  if (now < next_poll_) return;
  // The first call only starts the clock, so that short calls never wait for the interpreter.
  if (next_poll_ != Clock::time_point{}) interrupt_();
  next_poll_ = Clock::now() + kPollInterval;
}

void Runtime::run(int threads, Index tasks, Task task, Schedule schedule) const {
  if (threads <= 1) {
    for (Index index = 0; index < tasks; ++index) {
      poll();
      task(index, 0);
    }
    return;
  }

  const int count = schedule == Schedule::ranges ? threads : 1;
  std::vector<TaskRange> ranges(count);
  for (int range = 0; range < count; ++range) {
    ranges[range].next = tasks * range / count;
    ranges[range].end = tasks * (range + 1) / count;
  }
  std::atomic<bool> failed{false};
  std::exception_ptr failure;

#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
  {
    const int thread = this_thread();
    try {
      // A thread that has finished its own range helps with the others.
      for (int offset = 0; offset < count; ++offset) {
        TaskRange& range = ranges[(thread + offset) % count];
        for (Index index; !failed && (index = range.next++) < range.end;) {
          if (thread == 0) poll();
          task(index, thread);
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace robustelm

#include "runtime/runtime.hpp"

#include "runtime/pool.hpp"
#include "runtime/threads.hpp"

namespace robustelm {
namespace {

// The work that repays waking a thread, calling in one that is awake, and handing tasks to one that
// is in the team.
constexpr double kFlopsToWake = 2e6, kFlopsToJoin = 3e5, kFlopsToShare = 1e5;
constexpr int kMostBriefThreads = 2;
constexpr std::chrono::milliseconds kPollInterval{50};
// More threads than processors gain nothing, and each costs a stack and scratch space.
constexpr int kMostThreadsPerProcessor = 4;

// A thread's first exception allocates its record of them, and glibc aborts if that fails. So the
// record is made now, and not by a std::bad_alloc.
void prepare_to_throw() { static_cast<void>(std::current_exception()); }

int useful_threads(double flops, double flops_each, double most) {
  return static_cast<int>(std::max(1.0, std::min(flops / flops_each, most)));
}

// Calls that follow each other without a pause, as in a loop over batches. Together they can repay
// waking a thread, which then stays awake from one to the next.
class Streak {
 public:
  explicit Streak(double flops) {
    flops_ = flops + (Clock::now() - last_end_ < kLongestPause ? flops_ : 0);
  }
  ~Streak() { last_end_ = Clock::now(); }

  double flops() const { return flops_; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::microseconds kLongestPause{100};

  static inline thread_local double flops_ = 0;
  static inline thread_local Clock::time_point last_end_;
};

}  // namespace

void Runtime::launch(int threads, double flops, Interrupt interrupt,
                     Callback<void(const Runtime&)> body) {
  Runtime runtime(interrupt);
  if (threads == 1 || flops < 2 * kFlopsToJoin) return body(runtime);
  const Streak streak(flops);
  if (streak.flops() < 2 * kFlopsToWake) return body(runtime);
  const bool brief = flops < 2 * kFlopsToWake;
  const int allowed = threads > 0 ? std::min(threads, kMostThreadsPerProcessor * processors())
                                  : available_threads();
  Team team(brief ? useful_threads(flops, kFlopsToJoin, std::min(allowed, kMostBriefThreads))
                  : useful_threads(flops, kFlopsToWake, allowed));
  if (team.size() == 1) return body(runtime);

  runtime.team_ = &team;
  std::exception_ptr failure;
  // OpenMP would hold a brief call up until every thread has woken.
  (brief ? run_on_pool : run_together)(team.size(), [&](int thread) {
    prepare_to_throw();
    if (thread > 0) return team.follow(thread);
    try {
      body(runtime);
    } catch (...) {
      failure = std::current_exception();
    }
    team.dismiss();
  });
  if (failure) std::rethrow_exception(failure);
}

int Runtime::threads_for(Index tasks, double flops) const {
  return team_ ? useful_threads(flops, kFlopsToShare, std::min<Index>(tasks, team_->size())) : 1;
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
  const auto poll_and_run = [&](Index index, int thread) {
    if (thread == 0) poll();
    task(index, thread);
  };
  if (threads > 1) return team_->lead(threads, tasks, poll_and_run, schedule);
  for (Index index = 0; index < tasks; ++index) poll_and_run(index, 0);
}

}  // namespace robustelm

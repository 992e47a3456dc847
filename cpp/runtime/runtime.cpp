#include "runtime/runtime.hpp"

#include "runtime/threads.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace robustelm {
namespace {

// The work that repays waking a sleeping thread, and handing tasks to one that is awake.
constexpr double kFlopsToWake = 2e6, kFlopsToShare = 1e5;
constexpr std::chrono::milliseconds kPollInterval{50};

int useful_threads(double flops, double flops_each, double most) {
  return static_cast<int>(std::max(1.0, std::min(flops / flops_each, most)));
}

}  // namespace

void Runtime::launch(int threads, double flops, Interrupt interrupt,
                     Callback<void(const Runtime&)> body) {
  Runtime runtime(interrupt);
  if (!has_openmp() || flops < 2 * kFlopsToWake) return body(runtime);
  Team team(useful_threads(flops, kFlopsToWake, threads > 0 ? threads : available_threads()));
  if (team.size() == 1) return body(runtime);

#ifdef _OPENMP
  runtime.team_ = &team;
  std::exception_ptr failure;
#pragma omp parallel num_threads(team.size())
  if (const int thread = omp_get_thread_num(); thread > 0) {
    team.follow(thread);
  } else {
    try {
      body(runtime);
    } catch (...) {
      failure = std::current_exception();
    }
    team.dismiss();
  }
  if (failure) std::rethrow_exception(failure);
#endif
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

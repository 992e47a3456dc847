// Teams and their threads. ThreadSanitizer judges the tasks' plain writes.
#include <stdexcept>
#include <thread>

#include "runtime/pool.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

// Whether many short loops in a row each ran every task once, on a thread that was allowed to.
bool runs_each_task_once(int threads, Schedule schedule) {
  constexpr int kLoops = 200;
  bool right = true;
  with_threads(threads, [&](const Runtime& runtime) {
    for (int loop = 0; loop < kLoops; ++loop) {
      std::vector<int> runs(1 + loop % 23);
      const int used = std::min(1 + loop % threads, runtime.threads_for(runs.size(), kInfinity));
      const auto task = [&](Index index, int thread) { runs[index] += thread < used ? 1 : 2; };
      runtime.run(used, runs.size(), task, schedule);
      right &= runs == std::vector<int>(runs.size(), 1);
    }
  });
  return right;
}

// Returns only if `count` threads come here.
void meet(std::atomic<int>& arrived, int count) {
  for (++arrived; arrived < count;) std::this_thread::yield();
}

TEST_CASE("Every task runs once") {
  for (const int threads : {1, 2, 4, 3}) {
    CHECK(runs_each_task_once(threads, Schedule::ranges));
    CHECK(runs_each_task_once(threads, Schedule::in_order));
  }
}

TEST_CASE("A loop's time is booked under its number of tasks") {
  LoopSeconds booked = loop_seconds();
  with_threads(2, [](const Runtime& runtime) { runtime.run(2, 5, [](Index, int) {}); });
  CHECK(loop_seconds()[5] > booked[5]);
  booked[5] = loop_seconds()[5];
  CHECK((loop_seconds() == booked));
}

TEST_CASE("Callers on several threads each get a team") {
  std::atomic<int> wrong{0};
  std::vector<std::thread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for (int call = 0; call < 5; ++call) wrong += !runs_each_task_once(3, Schedule::ranges);
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(wrong == 0);
}

TEST_CASE("A follower's exception reaches the caller, and the team goes on") {
  with_threads(3, [](const Runtime& runtime) {
    std::atomic<int> arrived{0};
    const auto fail = [&](Index, int thread) {
      meet(arrived, 3);
      if (thread == 2) throw std::range_error("from a follower");
    };
    CHECK_THROWS_AS(runtime.run(3, 3, fail), std::range_error);
    runtime.run(3, 3, [&](Index, int) { meet(arrived, 6); });
  });
}

TEST_CASE("An interrupt ends a long loop") {
  const auto endless = [](const Runtime& runtime) {
    runtime.run(2, Index{1} << 40, [](Index, int) {});
  };
  const Runtime::Interrupt interrupt = [] { throw std::range_error("interrupted"); };
  CHECK_THROWS_AS(Runtime::launch(2, kInfinity, interrupt, endless), std::range_error);
}

TEST_CASE("Brief calls get a second thread only when they follow one another") {
  const auto threads_of_a_call = [] {
    int threads = 0;
    Runtime::launch(2, 1e6, nullptr,
                    [&](const Runtime& runtime) { threads = runtime.threads_for(2, kInfinity); });
    return threads;
  };
  int most = 0;
  for (int call = 0; call < 1000; ++call) most = std::max(most, threads_of_a_call());
  CHECK(most == 2);
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  CHECK(threads_of_a_call() == 1);
}

TEST_CASE("The pool keeps its threads, and wakes them from sleep") {
  const auto threads_of_a_call = [] {
    std::vector<std::thread::id> ids(3);
    std::atomic<int> arrived{0};
    run_on_pool(3, [&](int thread) {
      meet(arrived, 3);
      ids[thread] = std::this_thread::get_id();
    });
    return ids;
  };
  const auto first = threads_of_a_call();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  CHECK((threads_of_a_call() == first));
  CHECK((first[0] == std::this_thread::get_id()));
}

}  // namespace
}  // namespace robustelm

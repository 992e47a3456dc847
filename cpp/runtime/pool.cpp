#include "runtime/pool.hpp"

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/buffer.hpp"
#include "runtime/waiting.hpp"

namespace robustelm {
namespace {

// A millisecond or so: calls that follow one another find their workers awake.
constexpr int kYieldsBeforeSleep = 2000;

// Workers and the pool are never destroyed. Joining a thread at exit can deadlock, and a daemon
// thread may be using them then.
class alignas(kCacheLine) Worker {
 public:
  // Null if the process can't have another thread.
  static Worker* start() try {
    auto worker = std::make_unique<Worker>();
    std::thread(&Worker::serve, worker.get()).detach();
    return worker.release();
  } catch (const std::exception&) {
    return nullptr;
  }

  void offer(const Callback<void(int)>& body, int thread) {
    body_ = &body;
    thread_ = thread;
    const std::lock_guard lock(mutex_);
    state_ = State::offered;
    woken_.notify_one();
  }

  // Takes the offer back or, if it was accepted, waits until the body has returned.
  void recall() {
    if (!move(State::offered, State::idle)) wait_until([&] { return state_ == State::idle; });
  }

 private:
  enum class State { idle, offered, running };

  bool move(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void serve() {
    const auto has_offer = [&] { return state_ == State::offered; };
    while (true) {
      if (!wait_briefly(kYieldsBeforeSleep, has_offer)) {
        std::unique_lock lock(mutex_);
        // Any wake-up leads back to spinning: after an offer that was taken back, more will come.
        if (!has_offer()) woken_.wait(lock);
      }
      if (!move(State::offered, State::running)) continue;
      (*body_)(thread_);
      state_ = State::idle;
    }
  }

  std::atomic<State> state_{State::idle};
  const Callback<void(int)>* body_ = nullptr;
  int thread_ = 0;
  std::mutex mutex_;  // keeps an offer from slipping in between the last look and the sleep
  std::condition_variable woken_;
};

class Pool {
 public:
  // Fewer than `count` if no more can start.
  std::vector<Worker*> borrow(std::size_t count) {
    std::vector<Worker*> workers;
    workers.reserve(count);
    const std::lock_guard lock(mutex_);
    idle_.reserve(started_ + count);  // so that giving back can't fail
    for (; workers.size() < count && !idle_.empty(); idle_.pop_back()) {
      workers.push_back(idle_.back());
    }
    for (Worker* fresh; workers.size() < count && (fresh = Worker::start()); ++started_) {
      workers.push_back(fresh);
    }
    return workers;
  }

  // In reverse, so that the next call gives each worker the same rows, which its cache still holds.
  void give_back(const std::vector<Worker*>& workers) {
    const std::lock_guard lock(mutex_);
    idle_.insert(idle_.end(), workers.rbegin(), workers.rend());
  }

 private:
  std::mutex mutex_;
  std::vector<Worker*> idle_;
  std::size_t started_ = 0;
};

Pool* pool = new Pool;

}  // namespace

void run_on_pool(int threads, Callback<void(int thread)> body) {
  const std::vector<Worker*> workers = pool->borrow(threads - 1);
  int thread = 0;
  for (Worker* worker : workers) worker->offer(body, ++thread);
  body(0);
  for (Worker* worker : workers) worker->recall();
  pool->give_back(workers);
}

void forget_pool() { pool = new Pool; }

}  // namespace robustelm

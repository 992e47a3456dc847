// Waiting for another thread without a system call, while the wait is likely to be short.
#pragma once

#include <chrono>
#include <thread>

namespace robustelm {

// Spins, then offers the processor to others `yields` times. False if the condition still fails.
template <class Condition>
bool wait_briefly(int yields, const Condition& condition) {
  constexpr int kSpins = 1000;
  for (int tries = 0; tries < kSpins + yields; ++tries) {
    if (condition()) return true;
    if (tries >= kSpins) std::this_thread::yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  return false;
}

template <class Condition>
void wait_until(const Condition& condition) {
  constexpr int kYields = 10000;
  if (wait_briefly(kYields, condition)) return;
  while (!condition()) std::this_thread::sleep_for(std::chrono::microseconds(50));
}

}  // namespace robustelm

// Random numbers that are the same with every standard library, unlike those of <random>.
#pragma once

#include <cmath>
#include <cstdint>

#include "runtime/types.hpp"

namespace robustelm {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) { state_ = bits(); }

  // SplitMix64 (Steele, Lea and Flood, 2014).
  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  // In [0, 1).
  double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53;
  }

  // In [0, count).
  Index below(Index count) { return static_cast<Index>(bits() % count); }

  // Marsaglia's polar method, which makes two at a time.
  double normal() {
    if (std::exchange(has_spare_, false)) return spare_;
    double x, y, radius;
    do {
      x = 2 * uniform() - 1;
      y = 2 * uniform() - 1;
      radius = x * x + y * y;
    } while (radius >= 1 || radius == 0);
    const double factor = std::sqrt(-2 * std::log(radius) / radius);
    spare_ = y * factor;
    has_spare_ = true;
    return x * factor;
  }

 private:
  std::uint64_t state_;
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace robustelm

// Random numbers that are the same with every standard library, unlike those of <random>.
#pragma once

#include <cmath>
#include <cstdint>

#include "runtime/scalars.hpp"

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

  double normal() {
    double value;
    fill_normal(&value, 1);
    return value;
  }

  // What `count` calls of `normal` give, but faster.
  void fill_normal(double* out, Index count) {
    if (count > 0 && std::exchange(has_spare_, false)) *out++ = spare_, --count;
    fill_pairs(out, count / 2);
    if (count % 2 == 0) return;
    double pair[2];
    fill_pairs(pair, 1);
    out[count - 1] = pair[0];
    spare_ = pair[1];
    has_spare_ = true;
  }

 private:
  void fill_pairs(double* out, Index pairs);

  std::uint64_t state_;
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace robustelm

// From a model's score to the mean of its target.
#pragma once

#include <algorithm>
#include <cmath>

#include "runtime/types.hpp"

namespace robustelm {

// mean = clamp(score, low, high)                         for power 1,
// mean = clamp(unit * soften(score)^power, low, high)    for power 2 or 4.
//
// A root makes effects that multiply nearly add, as a logarithm does, but it has a place for 0 and
// doesn't explode where the score is too high.
struct Link {
  static constexpr double kSoftness = 0.15;

  int power = 1;
  double unit = 1, low = -kInfinity, high = kInfinity;

  // The score itself where that is well above kSoftness, and always positive.
  static double soften(double score) {
    const double length = std::sqrt(score * score + kSoftness * kSoftness);
    return score > 0 ? (score + length) / 2 : kSoftness * kSoftness / (2 * (length - score));
  }

  double mean(double score) const {
    if (power > 1) {
      const double root = soften(score), square = root * root;
      score = unit * (power == 2 ? square : square * square);
    }
    return std::clamp(score, low, high);
  }

  bool is_identity() const { return power == 1 && low == -kInfinity && high == kInfinity; }
};

}  // namespace robustelm

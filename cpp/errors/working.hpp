// A link made linear: the least-squares problem whose solution moves scores toward the mean of the
// sound targets. Solving it again and again is Fisher's scoring.
#pragma once

#include <vector>

#include "features/link.hpp"

namespace robustelm {

struct WorkingRows {
  Array residuals;        // in the units of the score
  Array weights;          // a factor on the sample weights
  double row_weight = 1;  // that which counts as one sound row
};

// The signed root of degree 1, 2 or 4.
inline double root_of(double value, int power) {
  if (power == 1) return value;
  const double root = std::sqrt(std::abs(value));
  return std::copysign(power == 2 ? root : std::sqrt(root), value);
}

// The score at which the link is about y. A negative y gets a negative score.
inline double score_of(const Link& link, double y) {
  return link.power == 1 ? y : root_of(std::clamp(y / link.unit, -1e100, 1e100), link.power);
}

// One row's residual and weight. `belief` is its probability of being sound.
std::pair<double, double> linearise(const Link& link, double y, double score, double belief);

// A ridge has one weight for all of a row's outputs. This returns their mean, and scales each
// residual so that its pull stays the same. So a wrong target takes nothing from the row's others.
Vector share_weights(std::vector<WorkingRows>& outputs);

}  // namespace robustelm

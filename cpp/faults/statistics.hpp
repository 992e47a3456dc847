// The robust summaries that the searches share. Those of long vectors use an even sample.
#pragma once

#include <cmath>

#include "faults/faults.hpp"

namespace robustelm::faults {

inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kPi = 3.141592653589793;
// The median of |x| for a standard normal x.
inline constexpr double kQuartile = 0.6745;

inline Index count_of(const Values& values) { return static_cast<Index>(values.size()); }
inline double logistic(double odds) { return 1 / (1 + std::exp(-odds)); }
inline double log_sum(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// How many of these rising sizes are at least half as large as one.
inline Index as_large(const Values& sizes, double size) {
  return sizes.end() - std::lower_bound(sizes.begin(), sizes.end(), std::abs(size) / 2);
}

// The value that this share of the others lie below, or 0 if there are none. NaN is left out.
double at_share(Values values, double share);
// The same, of the part of `values` that lies within the stretch.
double at_share(const Values& values, Stretch stretch, double share);
// With the mean of the two middle values, if their number is even.
double middle(Values values);

// The deviation of a law around 0, from its median size. Values on a grid, which are often 0, get
// no less than the grid's step.
double deviation_of(Values values);

// The sizes of the changes from each value to the one `lag` places later.
Values changes_over(const Values& values, Index lag);
// The median size of the changes between neighbours within the stretch, as a deviation.
double step_deviation(const Values& values, Stretch stretch);

// How far a series moves by itself over each number of steps: the root of its variogram.
class Wander {
 public:
  explicit Wander(const Values& values);
  double over(double steps) const;

 private:
  Values deviations_;  // over 1, 2, 4, ... steps
};

// The probability of each candidate, when each has the given log odds of being a fault and no two
// faults overlap or touch. This is the forward-backward recursion of a semi-Markov chain.
Values disjoint_probabilities(const std::vector<Stretch>& candidates, const Values& odds);

}  // namespace robustelm::faults

// How a column's sound numbers are spread, whatever their rows.
#pragma once

#include <vector>

namespace robustelm::audit {

// A generalised Pareto law for the values above `start`.
struct Tail {
  double start, width, shape;

  // Minus the logarithm of the share of the tail that lies above the value.
  double depth(double value) const;
};

// The shares of a column that lie further from some centre than a value does, and that equal it.
struct Standing {
  double worse, tied;
};

// The column's own values in the middle, and a smooth tail at either end. A value's score is the
// log-odds of the share of the column below it. Unlike a rank, it goes on growing with the distance
// from all other values.
class Spread {
 public:
  // `values` ascend. `edges` has the share of the column below each, and then that up to the last.
  // The lower tail is one of the negated values. `step` is what they are rounded to, or 0.
  Spread(std::vector<double> values, std::vector<double> edges, Tail lower, Tail upper,
         double step);

  double step() const { return step_; }
  // The share of the commonest value.
  double commonest() const { return commonest_; }
  double score(double value) const;
  Standing standing(double score, double centre) const;
  // The share of the column that is within reach of a value.
  double near(double value, double reach) const;

 private:
  struct Sides {
    double below, above;  // shares of the column, without the ties
  };
  Sides sides(double score) const;

  std::vector<double> values_, edges_, scores_;
  Tail lower_, upper_;
  double step_, commonest_ = 0;
  double lower_leap_, upper_leap_;  // from the score of the last value to that of its outer edge
};

}  // namespace robustelm::audit

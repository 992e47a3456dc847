// The loop at the heart of every automatic setting: fit a ridge regression, judge each row by the
// score that it gets when left out, and weigh the rows anew. The features may change between steps.
#pragma once

#include <memory>

#include "solvers/evidence.hpp"

namespace robustelm {

// Steps on a larger sample cost more, and fewer are needed.
inline constexpr Index kLargeSample = 2000;

// A subclass says how the rows are judged.
class RobustRidge {
 public:
  virtual ~RobustRidge() = default;
  virtual std::unique_ptr<RobustRidge> clone() const = 0;

  void step(const Design& design);
  // Enough steps to get away from least squares.
  void begin(const Design& design);
  // Steps until the cost stands still, or `most_steps` times.
  void settle(const Design& design, int most_steps);
  // From the start, on a network that is given whole.
  void fit_given(const Network& network, const Design& design);

  // For the next step.
  Problem problem(const Design& design) const { return {design, targets, weights, intercept_, 1}; }
  bool has_intercept() const { return intercept_; }
  // How many rows the fit rests on.
  virtual double sound_rows() const { return weights.sum(); }

  Matrix targets;  // the working rows: what the next step fits, as rows x outputs
  Vector weights;
  int first_steps;  // that `begin` takes
  Folds blocks;     // see `fit_by_evidence`
  Prior prior;
  EvidenceFit last;
  Matrix scores;              // rows x outputs: by the last fit, without the row
  std::vector<double> costs;  // minus the log-likelihood of all rows, after each step

 protected:
  RobustRidge(bool intercept, int first_steps) : first_steps(first_steps), intercept_(intercept) {}
  RobustRidge(const RobustRidge&) = default;
  RobustRidge& operator=(const RobustRidge&) = default;

  // Sets the working rows from `last` and `scores`, which it may correct. Returns the cost.
  virtual double reweigh() = 0;

 private:
  bool intercept_;
};

}  // namespace robustelm

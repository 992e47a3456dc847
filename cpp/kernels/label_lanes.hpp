// A Newton step on the likelihood of labels, in every fold at once.
#pragma once

#include "kernels/cells.hpp"

namespace robustelm {

// Some consecutive rows. Two classes have one output, the second's log-odds.
struct LabelLanes {
  Index classes, stride, count;  // `stride` is from one output's rows to the next one's
  const Index* codes;
  const std::uint8_t* folds;
  const double* row_weights;
  const float* confusion;  // label x true class
  float longest_step, least_curvature, per_curvature;

  // A fold's score is its target less its residual. This sets both anew, with the weights, and
  // returns the weighted squares of the residuals in the rows' own folds. `scratch` has room for
  // (classes + 2) x count.
  double linearise(Lanes* targets, Lanes* residuals, float* weights, Lanes* scratch) const;
};

}  // namespace robustelm

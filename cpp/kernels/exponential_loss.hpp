// RESELM's loss, sigma^2 (1 - exp(-r^2 / sigma^2)): r^2 near 0, and never more than sigma^2. Its
// weight, the derivative over that of r^2, is exp(-r^2 / sigma^2).
#pragma once

#include <algorithm>

#include "kernels/padding.hpp"

namespace robustelm {

struct ExponentialLoss {
  double squared, reciprocal;  // of sigma^2

  // Beyond the clamp the loss is r^2, or a constant, to rounding.
  explicit ExponentialLoss(double sigma)
      : squared(std::clamp(sigma * sigma, 1e-200, 1e200)), reciprocal(1 / squared) {}

  // Turns squared residuals into their losses. `count` is a multiple of kSweepRows.
  void evaluate(double* squares, Index count, double* weights) const;

  // A sweep's Pull, for at most kSweepRows rows with these targets and sample weights.
  double pull(Index count, Index outputs, const double* targets, const double* weights,
              const double* fitted, double* pull) const;
};

// As many settings of a grid as a tile has columns. A setting's arithmetic doesn't depend on the
// others. `coef` and `gradient` are outputs x features' stride x settings.
struct SettingsPanel {
  static Index settings() { return kTileBytes / sizeof(double); }

  const ExponentialLoss* losses;
  const double* coef;
  double *gradient, *totals;

  // Adds to the gradient, and sets each setting's total loss. The features are padded with zeros to
  // a multiple of 8 in both directions.
  void sweep(Rows<const double> features, Rows<const double> targets, const double* weights) const;
};

}  // namespace robustelm

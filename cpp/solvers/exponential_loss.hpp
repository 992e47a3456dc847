// RESELM's loss, sigma^2 (1 - exp(-r^2 / sigma^2)): r^2 near 0, and never more than sigma^2. Its
// weight, the derivative over that of r^2, is exp(-r^2 / sigma^2).
#pragma once

#include <algorithm>

#include "kernels/exponential.hpp"

namespace robustelm {

class ExponentialLoss {
 public:
  using Values = Batch<double, std::max<int>(1, 16 / kLanes<double>)>;

  // Beyond the clamp the loss is r^2, or a constant, to rounding.
  explicit ExponentialLoss(double sigma)
      : squared_(std::clamp(sigma * sigma, 1e-200, 1e200)), reciprocal_(1 / squared_) {}

  ROBUSTELM_INLINE void evaluate(const Values& squared_residuals, Values& losses,
                                 Values& weights) const {
    const Decay<Values> decay(squared_residuals * reciprocal_);
    losses = decay.lost * squared_;
    weights = decay.left;
  }

  Vector weights(const Vector& norms) const {
    Vector result = Vector::Zero(round_up(norms.size(), Values::kSize));
    result.head(norms.size()) = norms.cwiseAbs2();
    for (Index i = 0; i < result.size(); i += Values::kSize) {
      Values losses, factors;
      evaluate(Values::load(&result[i]), losses, factors);
      factors.store(&result[i]);
    }
    return result.head(norms.size());
  }

 private:
  double squared_, reciprocal_;
};

}  // namespace robustelm

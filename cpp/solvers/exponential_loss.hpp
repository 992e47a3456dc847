// RESELM's loss, sigma^2 (1 - exp(-r^2 / sigma^2)): r^2 near 0, and never more than sigma^2. Its
// weight, the derivative over that of r^2, is exp(-r^2 / sigma^2).
#pragma once

#include <algorithm>

#include "kernels/exponential.hpp"

namespace robustelm {

// B is a Batch of doubles. Each lane may have a sigma of its own.
template <class B>
class ExponentialLoss {
 public:
  struct Value {
    B loss, weight;
  };

  // Beyond the clamp the loss is r^2, or a constant, to rounding.
  explicit ExponentialLoss(const B& sigma)
      : squared_(at_most(at_least(sigma * sigma, 1e-200), 1e200)), reciprocal_(1 / squared_) {}

  ROBUSTELM_INLINE Value operator()(const B& squared_residuals) const {
    const Decay<B> decay(squared_residuals * reciprocal_);
    return {decay.lost * squared_, decay.left};
  }

 private:
  B squared_, reciprocal_;
};

}  // namespace robustelm

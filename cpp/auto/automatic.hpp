// Auto: the fit that chooses its layer, its ridge, and which rows to believe.
#pragma once

#include "features/network.hpp"
#include "likelihood/noise_model.hpp"
#include "linalg/posterior.hpp"

namespace robustelm {

// In the units of y and of the caller's weights.
struct AutomaticFit {
  Network network;
  Matrix coef, residuals;
  Vector penalties;  // with which the sample weights times `trust` give `coef`
  Vector trust, beliefs;
  Vector objective;
  NoiseModel noise;
  double rejected_share;
  LazyPosterior posterior;
};

// `hidden` is empty if the inputs are the features.
AutomaticFit fit_automatically(const Runtime& runtime, const Inputs& inputs,
                               const Eigen::Ref<const Matrix>& targets, const Vector& weights,
                               const std::optional<Hidden>& hidden, bool intercept,
                               Precision precision, Random& random);

}  // namespace robustelm

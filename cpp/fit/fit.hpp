// One whole fit: from the caller's arrays to a network and its coefficients.
#pragma once

#include <cstdint>

#include "likelihood/noise_fit.hpp"
#include "solvers/method.hpp"

namespace robustelm {

// Training rows. The weights are positive and the targets finite; the inputs are checked as read.
struct Data {
  Inputs inputs;
  Eigen::Ref<const Matrix> targets;
  Vector weights;
};

struct FitOptions {
  std::optional<Hidden> hidden;  // empty if the inputs are the features
  Method method;
  bool intercept = true;
  Precision precision = Precision::float64;
  std::uint64_t seed = 0;
};

// In the units of y.
struct Fit {
  Network network;
  Method method;  // with every "auto" resolved
  Matrix coef, residuals;
  Vector weights, objective;
  bool converged = true;
  bool interpolates = false;  // it passes through every row that it trusts, so it can't judge any
  LazyPosterior posterior;
  double outlier_share = 0;  // as the automatic settings found it; 0 if there were none
  // Only Auto gives these. Other methods leave the verdict to `judge_residuals`.
  std::optional<Verdict> verdict;
  Vector penalties;  // each feature's ridge, for the sample weights times `weights`
};

Fit fit(const Runtime& runtime, const Data& data, const FitOptions& options);

}  // namespace robustelm

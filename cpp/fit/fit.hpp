// One whole fit: from the caller's arrays to a network and its coefficients.
#pragma once

#include "auto/automatic.hpp"

namespace robustelm {

// In the units of y.
struct Fit {
  Network network;
  Method method;  // with every "auto" resolved
  Matrix coef, residuals;
  Vector weights, objective;
  bool converged = true;
  bool interpolates = false;  // it passes through every row that it trusts, so it can't judge any
  LazyPosterior posterior;
  Trace trace;

  // Only Auto gives these in full. Other methods are judged later, by `judge_residuals`.
  Vector penalties;
  std::optional<Head> head;
  Conclusion conclusion;
};

Fit fit(const Runtime& runtime, const Data& data, const FitOptions& options);

}  // namespace robustelm

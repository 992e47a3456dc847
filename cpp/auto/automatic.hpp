// Auto: the fit that chooses its layers, its ridge, and which rows to believe, for any objective.
#pragma once

#include "auto/trace.hpp"
#include "features/head.hpp"
#include "objective/objective.hpp"

namespace robustelm {

// Arrays of rows are in the caller's order.
struct AutoFit {
  Network network;
  Matrix coef;
  Head head;
  Matrix predictions;  // of the training rows; only where the conclusion has links
  Vector weights;      // each row's factor on its weight
  Vector penalties;    // each feature's ridge, for the sample weights times `weights`
  LazyPosterior posterior;
  Vector costs;  // minus the mean log-likelihood after each refit
  Conclusion conclusion;
  Trace trace;
};

AutoFit fit_automatically(const Runtime& runtime, const Data& data, const FitOptions& request);

}  // namespace robustelm

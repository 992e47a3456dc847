// Ridge regression that chooses its own penalties, and predicts each row without it.
#pragma once

#include "data/sample.hpp"
#include "likelihood/noise_model.hpp"
#include "linalg/ridge_system.hpp"

namespace robustelm {

// Features come in groups. A feature's penalty is its shape over its group's variance.
struct Prior {
  std::vector<Index> groups;
  Vector shapes;
  Vector variances;

  // One penalty for all, at which a prediction varies about as much as the noise does.
  static Prior uniform(const Design& design);

  Vector penalties() const;
};

struct EvidenceFit {
  Vector penalties;  // those that were used
  LinearFit fit;
  Residuals left_out;
  Vector freedom;    // the degrees of freedom that each group has used
  Vector relevance;  // the loss that dropping each feature would add; empty for one group
  LazyPosterior posterior;
};

// Fits with `weights`, then moves the prior's variances toward those under which the targets are
// most likely (MacKay, 1992).
EvidenceFit fit_by_evidence(const Problem& problem, const Vector& weights, Prior& prior);

// What leaving out each fold would add to the coefficients, to first order: a row for each output
// and, within it, each fold. `fit` was made with `weights`.
Matrix changes_without_folds(const Design& design, const Vector& weights, const EvidenceFit& fit,
                             const Folds& folds);

// The share of the weighted variance of `values` that the features predict for rows left out.
double predictable_share(const Design& design, const Vector& values, const Vector& weights);

}  // namespace robustelm

// Ridge regression that chooses its own penalties, and predicts each row without it.
#pragma once

#include "data/sample.hpp"
#include "linalg/ridge_system.hpp"

namespace robustelm {

// Of some rows, each against a fit that hasn't seen it.
struct Residuals {
  Matrix values;     // rows x outputs
  Vector levels;     // the first output's prediction
  Vector leverages;  // the fit's variance at the row, over the noise's

  // The residual itself for one output, else the norm.
  Vector sizes() const;
};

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
  Matrix fold_changes;  // only with blocks; see `changes_without_folds`
};

// Fits with `weights`, then moves the prior's variances toward those under which the targets are
// most likely (MacKay, 1992). Rows are left out one by one or, if `blocks` gives their folds, a
// fold at a time.
EvidenceFit fit_by_evidence(const Problem& problem, const Vector& weights, Prior& prior,
                            const Folds& blocks = {});

// What leaving out each fold would add to the coefficients, to first order: a row for each output
// and, within it, each fold. `fit` was made with `weights`. It is exact if `fit` had blocks.
Matrix changes_without_folds(const Design& design, const Vector& weights, const EvidenceFit& fit,
                             const Folds& folds);

// The share of the weighted variance of `values` that the features predict for rows left out.
double predictable_share(const Design& design, const Vector& values, const Vector& weights);

}  // namespace robustelm

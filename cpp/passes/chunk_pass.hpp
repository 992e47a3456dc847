// Fitting without holding the rows. A pass turns a chunk and the current estimate into sums; sums
// add, and scale; solving them gives the next estimate. Streams, files and clusters differ only in
// who feeds it.
#pragma once

#include "fit/fit.hpp"
#include "passes/row_rule.hpp"

namespace robustelm {

// In the units of y. Sums, penalties and C count a weight of `weight_unit` as one row.
struct Estimate {
  Network network;
  Precision precision;
  bool intercept;
  double weight_unit;
  Vector shift, centre;  // near the mean of the features and of the targets; fixed for all passes
  Matrix coef;
  Vector penalties;  // Auto's; other methods have C
  RowRule rule;
  // Auto's, in place of the rule. Only the smooth layer moves: the head is held fixed.
  const ErrorEvaluator* evaluator = nullptr;
  std::optional<Head> head = {};
  // For labels, in place of both. The targets are then one column of codes, and the fit is logits.
  Matrix confusion = {};
  double damping = 1;  // a factor on the labels' curvatures
};

// The upper triangle of the Moments row by row, then the weighted loss.
Index sums_size(const Estimate& estimate);

// Some rows, against an estimate.
struct WeighedRows {
  Matrix residuals;
  Vector factors;           // the method's, on the sample weights; for Auto, that the row is sound
  Matrix means, widenings;  // only from an evaluator
};

struct ChunkPass {
  Vector sums;
  WeighedRows rows;
};

WeighedRows weigh_rows(const Runtime& runtime, const Estimate& estimate, const Data& chunk);

// Holds a few megabytes of features at a time. Sums are float64 at either precision, because
// there is no second look at the rows if float32 proves too coarse.
ChunkPass accumulate(const Runtime& runtime, const Estimate& estimate, const Data& chunk);

struct SolvedSums {
  Matrix coef;
  double objective;  // at the estimate that made the sums
  double gain;  // what the step takes off it, or at least that if the rows' weights then change
  LazyPosterior posterior;
};

// Where the system is singular to rounding, the ridge is raised until it isn't.
SolvedSums solve_sums(const Runtime& runtime, const Estimate& estimate, const Vector& sums);

// Sums that the estimate solves, from the posterior of the fit that it came from.
Vector sums_behind(const Estimate& estimate, const Posterior& posterior);

}  // namespace robustelm

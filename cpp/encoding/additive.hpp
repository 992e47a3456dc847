// A rough additive fit of a target to some columns, which shows what is left for others to explain.
#pragma once

#include "encoding/rows.hpp"

namespace robustelm {

class Additive {
 public:
  Additive(std::vector<Factor> factors, Index rows);

  // Backfitting, from the present fit. The weights should average about 1. A column that explains
  // no more than chance would is left out.
  void improve(const double* targets, const double* weights, int sweeps);

  const std::vector<double>& fitted() const { return fitted_; }

 private:
  std::vector<Factor> factors_;
  std::vector<std::vector<double>> effects_;
  std::vector<double> fitted_;
};

// Each row's weight, times the probability that its target is sound. Sound targets lie around a
// line in what is `expected` of them, and wrong ones are like any other target. The targets should
// be about standard normal.
std::vector<double> sound_weights(const FoldedRows& rows, const double* targets,
                                  const double* expected);

struct Leftover {
  std::vector<double> residuals, weights;
};

// What an additive fit leaves of the targets. If it is `robust`, doubtful rows count for less.
Leftover leftover(const FoldedRows& rows, std::vector<Factor> factors, const double* targets,
                  bool robust);

}  // namespace robustelm

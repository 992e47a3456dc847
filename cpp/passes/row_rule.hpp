// Each method as a rule that weighs a row by its residual alone.
#pragma once

#include "simple_errors/simple_errors.hpp"
#include "solvers/reweighting.hpp"

namespace robustelm {

// What a method in memory takes from all the residuals, found from some of them.
struct ResidualSummary {
  double deviation;  // the median norm, as a standard deviation
  double cut;        // the greatest norm that SuBER keeps

  static ResidualSummary of(const Method& method, const Matrix& targets, const Matrix& residuals,
                            const Vector& weights, Precision precision);
};

// For Ridge, RESELM, SuBER, IRLS and Auto, in the units of y.
struct RowRule {
  Method method;  // with every "auto" resolved
  ResidualSummary summary;
  SimpleErrors noise;  // Auto's

  Reweighting weigh(const Matrix& residuals, const Matrix& fitted, const Vector& weights) const;
};

}  // namespace robustelm

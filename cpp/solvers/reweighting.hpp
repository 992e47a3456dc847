// The loop that IRLS, WELM and IRWELM share: weigh the rows by their residuals, and refit.
#pragma once

#include "solvers/method.hpp"

namespace robustelm {

struct Reweighting {
  Vector weights;  // a factor on each sample weight
  double loss;
};

// The size of rounding errors, for targets of size 1.
inline double least_deviation(Precision precision) {
  return precision == Precision::float32 ? 1e-5 : 1e-10;
}

// `deviation`, raised to the size of rounding errors, so that an exact fit rejects no row for them.
double floored_deviation(const Problem& problem, double deviation);

// IRLS's weights and loss for residual norms of the given deviation.
Reweighting weigh_by_loss(const std::string& loss, const Vector& norms, const Vector& weights,
                          double deviation);

// RESELM's weights and loss.
Reweighting weigh_exponentially(const Vector& norms, const Vector& weights, double sigma);

// The ridge of each feature. An l1 penalty's is the quadratic that touches it at `coef`, for
// targets in `unit`.
Vector penalties_at(const Method& method, const Matrix& coef, double unit);

Solution reweight(const Problem& problem, const Method& method, const Start& start,
                  Callback<Reweighting(const Matrix& residuals)> weigh);

}  // namespace robustelm

// What a ridge fit knows about its coefficients: enough for any row's leverage.
#pragma once

#include <functional>

#include "features/design.hpp"

namespace robustelm {

// The weighted mean of the features, through which an unpenalised intercept passes.
struct Centre {
  Vector mean;                   // zeros without an intercept
  double reciprocal_weight = 0;  // 1 / sum of weights; 0 without an intercept

  // Coefficients from their slopes, and the fit's value at the mean.
  Matrix with_intercept(const Matrix& slopes, const Vector& level) const;

  // Solves the ridge system for a gradient, given the inverse of its centred part.
  Matrix solve(const Matrix& gradient, Callback<Matrix(const Matrix&)> invert) const;
};

// With u = h - mean, the leverage h' (H'WH + ridge)^-1 h is reciprocal_weight plus
//   |u' basis|^2                      if isotropic is 0,
//   isotropic |u|^2 - |u' basis|^2    otherwise: the dual form, whose basis has few columns.
// Times a training row's weight, it is that row's entry on the hat matrix's diagonal.
struct Posterior {
  Centre centre;
  double isotropic = 0;
  Matrix basis;        // features x rank
  double freedom = 0;  // the slopes' degrees of freedom, if it comes from a RidgeSystem

  // The diagonal of (H'WH + ridge)^-1, for the slopes.
  Vector coefficient_variances() const {
    const Vector squares = basis.rowwise().squaredNorm();
    return isotropic > 0 ? Vector(isotropic - squares.array()) : squares;
  }
};

// Most fits are never asked for leverages, so they keep their factor and convert it on demand.
using LazyPosterior = std::function<Posterior(const Runtime&)>;

Vector leverages(const Posterior& posterior, const Design& design);

// For rows that have no stored design.
Vector leverages(const Runtime& runtime, const Posterior& posterior, const Network& network,
                 const Inputs& inputs);

}  // namespace robustelm

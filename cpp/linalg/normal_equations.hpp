// The ridge system of a set of moments. It needs no rows, so streams share it.
#pragma once

#include "kernels/gram.hpp"
#include "linalg/ldlt.hpp"
#include "linalg/posterior.hpp"

namespace robustelm {

// Zeros, padded for the kernels to add to.
Matrix zero_gram(Index size);

// The upper triangle of the sum of w a a', a = [h - shift, 1, target]: the Gram matrix, the
// right-hand sides and the total weight in one. Moments about the same shift add.
struct Moments {
  Vector shift;
  Index outputs = 0;
  Matrix sums;

  Moments() = default;
  Moments(Vector about, Index output_count)
      : shift(std::move(about)), outputs(output_count), sums(zero_gram(size())) {}

  Index features() const { return shift.size(); }
  Index size() const { return features() + 1 + outputs; }
  double weight() const { return sums(features(), features()); }
  Vector diagonal() const { return sums.diagonal().head(size()); }
};

// The share by which rounding is likely to move the eigenvalues of a Gram matrix with a unit
// diagonal. Errors in its entries are taken as independent, which makes it grow as sqrt(size).
double gram_rounding(Precision arithmetic, Index size, Index depth);

class NormalEquations {
 public:
  // `penalties` is the ridge of each feature. False if the matrix isn't positive definite.
  bool factor(const Runtime& runtime, const Moments& moments, const Vector& penalties,
              bool intercept);

  // The coefficients that minimise the ridge objective.
  Matrix solve() const { return centre_.with_intercept(factor_.solve(right_sides_), levels_); }

  // The system's inverse times `gradient`.
  Matrix solve(const Matrix& gradient) const;

  // The likely relative error of a solution, when the Gram matrix's entries are off by `rounding`
  // times `magnitudes`. The cheap bound is returned if it is below `good_enough`.
  double error(double rounding, const Vector& magnitudes, const Vector& penalties,
               double good_enough) const;

  Posterior posterior(const Runtime& runtime) const {
    return {centre_, 0, factor_.inverse_root(runtime)};
  }

 private:
  Ldlt factor_;
  Centre centre_;
  Matrix right_sides_;
  Vector levels_;
};

}  // namespace robustelm

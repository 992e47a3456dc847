// A = R'R for a positive definite A. It doesn't reveal rank; `amplification` says whether to trust
// it.
#pragma once

#include "kernels/ldlt_panels.hpp"
#include "runtime/types.hpp"

namespace robustelm {

class Ldlt : LdltPanels {
 public:
  using LdltPanels::factor;

  // Each row b becomes A^-1 b.
  Matrix solve(const Matrix& rows) const;

  // rows * R^-1, whose squared row norms are b' A^-1 b.
  Matrix whiten(const Runtime& runtime, const Matrix& rows) const;

  // R^-1, upper triangular.
  Matrix inverse_root(const Runtime& runtime) const;

  // Estimates the largest eigenvalue of M^1/2 A^-1 M^1/2, M = diag(magnitudes). Errors in A that
  // are a small share of those magnitudes change a solution by about this many times that share.
  double amplification(const Vector& magnitudes) const;
};

}  // namespace robustelm

// A = L D L' for a positive definite A: blocked, threaded, and without pivoting.
//
// The factor is kept as R = sqrt(D) L', so that A = R'R and both sides of an update are the same
// packed panels. It doesn't reveal rank; `amplification` says whether to trust it.
#pragma once

#include "runtime/buffer.hpp"
#include "runtime/runtime.hpp"

namespace robustelm {

class Ldlt {
 public:
  // Writes A(row, first) to A(row, first + count - 1), which lie on or above the diagonal.
  using Entries = Callback<void(Index row, Index first, Index count, double* out)>;

  // False if a pivot isn't positive; the factor is then unusable.
  bool factor(const Runtime& runtime, Index size, Entries entries);

  // Each row b becomes A^-1 b.
  Matrix solve(const Matrix& rows) const;

  // rows * R^-1, whose squared row norms are b' A^-1 b.
  Matrix whiten(const Runtime& runtime, const Matrix& rows) const;

  // R^-1, upper triangular.
  Matrix inverse_root(const Runtime& runtime) const;

  // Estimates the largest eigenvalue of M^1/2 A^-1 M^1/2, M = diag(magnitudes). Errors in A that
  // are a small share of those magnitudes change a solution by about this many times that share.
  double amplification(const Vector& magnitudes) const;

 private:
  double* panel(Index first_column) const;
  const double* column(Index j) const;
  void substitute(double* columns, Index begin, Index end) const;
  bool factor_diagonal(Index first_column, Index begin);
  void update(Index first_column, Index begin, Index end);
  void solve_in_place(double* x) const;

  Index size_ = 0, padded_size_ = 0;
  // Unknown i has place indent_ + i. Padding costs least in front, where its rows can be skipped.
  Index indent_ = 0;
  Buffer<double> panels_;  // column panels of R, each from row 0 down to its diagonal block
  Vector reciprocals_;     // of R's diagonal
};

}  // namespace robustelm

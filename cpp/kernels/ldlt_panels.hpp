// A = L D L' for a positive definite A: blocked, threaded, and without pivoting.
//
// The factor is kept as R = sqrt(D) L', so that A = R'R and both sides of an update are the same
// packed panels. It doesn't reveal rank.
#pragma once

#include "runtime/buffer.hpp"
#include "runtime/runtime.hpp"

namespace robustelm {

class LdltPanels {
 public:
  // Writes A(row, first) to A(row, first + count - 1), which lie on or above the diagonal.
  using Entries = Callback<void(Index row, Index first, Index count, double* out)>;

  // False if a pivot isn't positive; the factor is then unusable.
  bool factor(const Runtime& runtime, Index size, Entries entries);

  Index size() const { return size_; }

  // A^-1 b for each row b.
  void solve(Rows<const double> rows, Rows<double> out) const;

  // rows * R^-1.
  void whiten(const Runtime& runtime, Rows<const double> rows, Rows<double> out) const;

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
  std::vector<double> reciprocals_;  // of R's diagonal
};

}  // namespace robustelm

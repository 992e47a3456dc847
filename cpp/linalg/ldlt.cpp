#include "linalg/ldlt.hpp"

#include "runtime/random.hpp"

namespace robustelm {

Matrix Ldlt::solve(const Matrix& rows) const {
  Matrix solved(rows.rows(), size());
  LdltPanels::solve(rows, solved);
  return solved;
}

Matrix Ldlt::whiten(const Runtime& runtime, const Matrix& rows) const {
  Matrix whitened(rows.rows(), size());
  LdltPanels::whiten(runtime, rows, whitened);
  return whitened;
}

Matrix Ldlt::inverse_root(const Runtime& runtime) const {
  return whiten(runtime, Matrix::Identity(size(), size()));
}

double Ldlt::amplification(const Vector& magnitudes) const {
  const Matrix roots = magnitudes.cwiseSqrt().transpose();
  Random random(0);
  Matrix x(1, size());
  for (Index j = 0; j < size(); ++j) x(0, j) = random.uniform() - 0.5;
  for (int step = 0; step < 3; ++step) {  // the power method
    x = solve(x.normalized().cwiseProduct(roots)).cwiseProduct(roots);
  }
  return x.norm();
}

}  // namespace robustelm

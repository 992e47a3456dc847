// What the unit tests share.
#pragma once

#include <doctest/doctest.h>

#include <cmath>

#include "runtime/random.hpp"
#include "runtime/runtime.hpp"
#include "runtime/types.hpp"

namespace robustelm {

inline Matrix normal_matrix(Index rows, Index columns, std::uint64_t seed = 0) {
  Matrix matrix(rows, columns);
  Random(seed).fill_normal(matrix.data(), matrix.size());
  return matrix;
}

// The greatest difference, on the scale of the whole answer. NaN if that is zero, or either has
// one.
inline double relative_error(const Matrix& actual, const Matrix& expected) {
  REQUIRE(actual.rows() == expected.rows());
  REQUIRE(actual.cols() == expected.cols());
  const double difference = (actual - expected).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
  return difference / expected.cwiseAbs().maxCoeff();
}

inline Matrix plain_product(const Matrix& a, const Matrix& b) {
  Matrix product = Matrix::Zero(a.rows(), b.cols());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index k = 0; k < a.cols(); ++k) {
      for (Index j = 0; j < b.cols(); ++j) product(i, j) += a(i, k) * b(k, j);
    }
  }
  return product;
}

// By central differences, good to about eight digits for a function that is smooth near x.
inline double derivative(Callback<double(double)> function, double x) {
  const double step = 1e-5 * std::max(std::abs(x), 1e-2);
  return (function(x + step) - function(x - step)) / (2 * step);
}

// Generous for sums of a few hundred products.
template <class T>
inline constexpr double kTolerance = sizeof(T) == 4 ? 1e-5 : 1e-13;

inline void with_threads(int threads, Callback<void(const Runtime&)> body) {
  Runtime::launch(threads, kInfinity, nullptr, body);
}

}  // namespace robustelm

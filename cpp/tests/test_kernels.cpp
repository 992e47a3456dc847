// The kernels against plain loops, at sizes that leave every kind of remainder.
#include "kernels/activation.hpp"
#include "kernels/gram.hpp"
#include "kernels/product.hpp"
#include "kernels/sweep.hpp"
#include "kernels/vectors.hpp"
#include "linalg/normal_equations.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

template <class T>
using RowsOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// With zeros up to a whole number of registers.
template <class T>
RowsOf<T> padded_copy(const Matrix& matrix) {
  RowsOf<T> copy = RowsOf<T>::Zero(matrix.rows(), padded<T>(matrix.cols()));
  copy.leftCols(matrix.cols()) = matrix.cast<T>();
  return copy;
}

template <class T>
Matrix unpadded(const RowsOf<T>& rows, Index columns) {
  return rows.leftCols(columns).template cast<double>();
}

template <class T>
Matrix gram_of(const Runtime& runtime, const Matrix& rows, double sign) {
  // The last column of all is the intercept's.
  const RowsOf<double> features = padded_copy<double>(rows);
  const WeightedRows all(Vector::Ones(rows.rows()));
  const Vector shift = Vector::Zero(rows.cols());
  Matrix gram = zero_gram(rows.cols() + 1);
  const MomentRows<double> chosen{features.leftCols(rows.cols()), rows.leftCols(0), all.rows.data(),
                                  all.weights.data(), all.size()};
  add_moments<T>(runtime, chosen, shift.data(), sign, gram);
  return gram.topLeftCorner(rows.cols(), rows.cols()).triangularView<Eigen::Upper>();
}

TEST_CASE_TEMPLATE("A packed product is the plain product plus the bias", T, float, double) {
  for (const Index depth : {1, 17, 193, 401}) {
    for (const Index columns : {1, 7, 23, 25, 49, 101}) {
      for (const Index count : {1, 7, 13}) {
        INFO(count, " x ", depth, " x ", columns);
        const Matrix a = normal_matrix(count, depth, 1), b = normal_matrix(depth, columns, 2);
        const Vector bias = normal_matrix(columns, 1, 3);
        const RowsOf<T> rows = a.cast<T>();
        RowsOf<T> out(count, padded<T>(columns));
        PackedMatrix<T>(b, bias.data()).multiply(rows.data(), depth, count, out.data(), out.cols());
        const Matrix expected = plain_product(a, b).rowwise() + bias.transpose();
        CHECK(relative_error(unpadded(out, columns), expected) < 10 * kTolerance<T>);
      }
    }
  }
}

TEST_CASE_TEMPLATE("Dense and sparse products skip only a triangle's zeros", T, float, double) {
  constexpr Index kSize = 211;
  const Matrix triangle = normal_matrix(kSize, kSize).triangularView<Eigen::Upper>();
  const PackedMatrix<T> packed(triangle);
  const Index ids[] = {210, 0, 97, 48};
  const T values[] = {2, -3, 0.5, 7};
  Matrix a = Matrix::Zero(1, kSize);
  for (int k = 0; k < 4; ++k) a(0, ids[k]) = values[k];

  const RowsOf<T> row = a.cast<T>();
  RowsOf<T> dense(1, padded<T>(kSize)), sparse = RowsOf<T>::Zero(1, dense.cols());
  packed.multiply(row.data(), kSize, 1, dense.data(), dense.cols());
  packed.add_rows(ids, values, 4, sparse.data());
  CHECK(relative_error(unpadded(dense, kSize), plain_product(a, triangle)) < kTolerance<T>);
  CHECK(relative_error(unpadded(sparse, kSize), plain_product(a, triangle)) < kTolerance<T>);
}

TEST_CASE_TEMPLATE("A Gram matrix is the plain sum, on any number of threads", T, float, double) {
  const std::pair<Index, Index> shapes[] = {{1, 1},    {5, 9},     {131, 26}, {257, 50},
                                            {99, 251}, {603, 101}, {9001, 19}};
  for (const auto& shape : shapes) {
    INFO(shape.first, " x ", shape.second);
    const Matrix rows = normal_matrix(shape.first, shape.second);
    const Matrix expected = plain_product(-rows.transpose(), rows).triangularView<Eigen::Upper>();
    const Matrix serial = gram_of<T>(Runtime(), rows, -1);
    CHECK(relative_error(serial, expected) < kTolerance<T>);
    with_threads(3, [&](const Runtime& runtime) {
      CHECK(relative_error(gram_of<T>(runtime, rows, -1), serial) == 0);
    });
  }
}

TEST_CASE_TEMPLATE("H v and H' v are the plain products", T, float, double) {
  constexpr Index kOutputs = 3;  // a pair that shares a read, and one more
  for (const Index count : {1, 8, 19}) {
    for (const Index columns : {1, 15, 67}) {
      INFO(count, " x ", columns);
      const Matrix h = normal_matrix(count, columns, 1), v = normal_matrix(kOutputs, columns, 2);
      const Matrix factors = normal_matrix(count, kOutputs, 3);
      Matrix coef = normal_matrix(kOutputs, columns + 1, 4);
      coef.leftCols(columns) = v;
      const RowsOf<T> rows = padded_copy<T>(h);
      const auto fill = [&](Index begin, Index length, const double*, double* pull) {
        std::copy_n(&factors(begin, 0), length * kOutputs, pull);
        return 1.0 * length;
      };
      Matrix fitted(count, kOutputs), pull(count, kOutputs), gradient(kOutputs, columns + 1);
      CHECK(sweep_rows<T>(Runtime(), rows.leftCols(columns), coef, false, fill, fitted.data(),
                          pull.data(), gradient.data()) == count);
      Matrix extended = Matrix::Ones(count, columns + 1);
      extended.leftCols(columns) = h;
      CHECK(relative_error(fitted, plain_product(extended, coef.transpose())) < kTolerance<T>);
      CHECK(relative_error(gradient, plain_product(factors.transpose(), extended)) < kTolerance<T>);
    }
  }
}

TEST_CASE_TEMPLATE("A dot product takes every value once, at any length", T, float, double) {
  for (const Index count : {1, 7, 16, 75, 131}) {
    const Matrix a = normal_matrix(1, count, 1).cwiseAbs(),
                 b = normal_matrix(1, count, 2).cwiseAbs();
    const RowsOf<T> left = a.cast<T>(), right = b.cast<T>();
    const double expected = plain_product(a, b.transpose())(0, 0);
    CHECK(dot(left.data(), right.data(), count) ==
          doctest::Approx(expected).epsilon(kTolerance<T>));
  }
}

TEST_CASE_TEMPLATE("Activations are the standard library's, to a few ulp", T, float, double) {
  const std::pair<Activation, long double (*)(long double)> functions[] = {
      {Activation::sigmoid, [](long double x) { return 1 / (1 + std::exp(-x)); }},
      {Activation::tanh, [](long double x) { return std::tanh(x); }},
      {Activation::relu, [](long double x) { return x > 0 ? x : 0; }},
      {Activation::leaky_relu, [](long double x) { return x > 0 ? x : kLeakySlope * x; }}};
  constexpr Index kEven = 100'000, kTiny = 2'001 * 16;
  RowsOf<T> inputs(1, kEven + kTiny);
  for (Index i = 0; i < kEven; ++i) inputs(i) = -39 + 78.0 * i / kEven;
  for (Index i = 0; i < kTiny; ++i)
    inputs(kEven + i) = (i % 2 - 0.5) * std::pow(1e-30, 1.0 * i / kTiny);
  for (const auto& [activation, exact] : functions) {
    RowsOf<T> values = inputs;
    activate(activation, values.data(), values.size());
    Index wrong = 0;
    for (Index i = 0; i < values.size(); ++i) {
      const long double expected = exact(inputs(i));
      const T size = std::abs(expected), ulp = std::nextafter(size, 2 * size + 1) - size;
      wrong += !(std::abs(values(i) - expected) <= 5 * ulp);
    }
    CHECK(wrong == 0);
    for (const T far : {-1e30, -800.0, 800.0, 1e30}) {
      values.setConstant(1, padded<T>(1), far);
      activate(activation, values.data(), values.size());
      CHECK(std::abs(values(0) - exact(far)) <= 1e-17 + kTolerance<T> * std::abs(exact(far)));
    }
  }
}

}  // namespace
}  // namespace robustelm

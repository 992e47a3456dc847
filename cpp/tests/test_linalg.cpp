// The factorisations, judged by multiplying their answers back.
#include "linalg/ldlt.hpp"
#include "linalg/ridge_system.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

Matrix positive_definite(Index size) {
  const Matrix root = normal_matrix(size + 3, size);
  return plain_product(root.transpose(), root) + size * Matrix::Identity(size, size);
}

bool factor_into(Ldlt& ldlt, const Runtime& runtime, const Matrix& a) {
  return ldlt.factor(runtime, a.rows(), [&](Index row, Index first, Index count, double* out) {
    std::copy_n(&a(row, first), count, out);
  });
}

TEST_CASE("LDLT solves and whitens, with the same bits on any number of threads") {
  Ldlt ldlt, shared;  // reused, as the solvers reuse theirs
  for (const Index size : {1, 2, 7, 24, 25, 97, 301, 3}) {
    INFO("size ", size);
    const Matrix a = positive_definite(size), b = normal_matrix(5, size, 1);
    REQUIRE(factor_into(ldlt, Runtime(), a));
    const Matrix x = ldlt.solve(b), white = ldlt.whiten(Runtime(), b);
    CHECK(relative_error(plain_product(x, a), b) < 1e-13);
    CHECK(relative_error(plain_product(white, white.transpose()), plain_product(x, b.transpose())) <
          1e-13);
    CHECK(relative_error(plain_product(b, ldlt.inverse_root(Runtime())), white) < 1e-13);
    with_threads(3, [&](const Runtime& runtime) { REQUIRE(factor_into(shared, runtime, a)); });
    CHECK(relative_error(shared.solve(b), x) == 0);
  }
}

TEST_CASE("LDLT refuses a pivot that isn't positive, wherever it stands") {
  for (const Index place : {0, 50, 100}) {
    for (const double pivot : {0.0, -1.0, kInfinity, std::nan("")}) {
      Matrix a = positive_definite(101);
      a(place, place) = pivot;
      Ldlt ldlt;
      CHECK_FALSE(factor_into(ldlt, Runtime(), a));
    }
  }
}

TEST_CASE("LDLT's amplification finds the weak direction") {
  Matrix a = Matrix::Identity(30, 30);
  a(3, 17) = a(17, 3) = 1 - 1e-6;  // an eigenvalue of 1e-6
  Ldlt ldlt;
  REQUIRE(factor_into(ldlt, Runtime(), a));
  CHECK(ldlt.amplification(Vector::Ones(30)) == doctest::Approx(1e6).epsilon(0.01));
}

TEST_CASE("The degrees of freedom are the hat matrix's trace, in every form") {
  struct Case {
    Index rows, features, rank;
    double ridge;
  };
  for (const Case shape : {Case{80, 20, 20, 30}, Case{20, 80, 20, 30}, Case{80, 20, 6, 0},
                           Case{20, 80, 6, 0}, Case{80, 20, 6, 1e-18}}) {
    INFO(shape.rows, " x ", shape.features, " of rank ", shape.rank, ", ridge ", shape.ridge);
    const Matrix h = plain_product(normal_matrix(shape.rows, shape.rank, 1),
                                   normal_matrix(shape.rank, shape.features, 2));
    const Matrix y = normal_matrix(shape.rows, 1, 3);
    const Vector weights = Vector::LinSpaced(shape.rows, 0.5, 2);
    const Runtime runtime;
    const Design design(runtime, Network::identity(h.cols()), Inputs::view_of(h),
                        Precision::float64);
    const Problem problem{design, y, weights, true, 1};
    RidgeSystem system(problem);
    system.factor(weights, shape.ridge);
    const double trace = weights.dot(system.leverages()) - 1;  // less the intercept
    CHECK(system.release()(runtime).freedom == doctest::Approx(trace));
    if (shape.ridge < 1) CHECK(trace == doctest::Approx(shape.rank));
  }
}

TEST_CASE("The rough mean isn't drawn to rows that recur at even spaces") {
  constexpr Index kRows = 6400, kPeriod = 200;
  const Runtime runtime;
  for (Index phase = 0; phase < kPeriod; ++phase) {
    Matrix h = Matrix::Zero(kRows, 1);
    for (Index i = phase; i < kRows; i += kPeriod) h(i, 0) = 1;
    const Design design(runtime, Network::identity(1), Inputs::view_of(h), Precision::float64);
    CHECK(design.rough_mean(Vector::Ones(kRows))[0] < 0.15);
  }
}

TEST_CASE("The targets' scale is that of the rows with most of the weight") {
  Matrix y = normal_matrix(1000, 1).array() + 7;
  Vector weights = Vector::Ones(1000);
  y.topRows(700).setConstant(1e30);
  weights.head(700).setConstant(0.01);
  const TargetScale scale = TargetScale::of(y, true, weights);
  CHECK(scale.centre[0] == doctest::Approx(7).epsilon(0.05));
  CHECK(scale.unit == 0.5);
}

}  // namespace
}  // namespace robustelm

#include "smooth/forward_selection.hpp"

#include <cmath>

#include "linalg/normal_equations.hpp"

namespace robustelm {
namespace {

// Penalties of at least this many rounding errors of the diagonal keep every pivot positive.
constexpr double kLeastPenalty = 100;

// H'WH + ridge and H'Wy, with the targets as the last columns, after the intercept has been fitted.
Matrix centred_products(const Problem& problem, const Vector& weights, const Vector& penalties) {
  const Design& design = problem.design;
  const Index features = problem.features();
  Moments moments(problem.intercept ? design.rough_mean(weights) : Vector::Zero(features),
                  problem.outputs());
  design.add_moments(WeightedRows(weights), moments.shift, problem.targets, 1, design.precision(),
                     moments.sums);
  const Index size = moments.size();
  Matrix products = moments.sums.topLeftCorner(size, size).selfadjointView<Eigen::Upper>();
  const double least = kLeastPenalty * gram_rounding(design.precision(), features, 0);
  products.diagonal().head(features) +=
      penalties.cwiseMax(least * moments.diagonal().head(features));
  const Vector totals = products.row(features);
  for (Index j = 0; problem.intercept && j < size; ++j) {
    products.row(j) -= totals[j] / totals[features] * totals.transpose();
  }
  return products;
}

// The products among the candidates, and then with the targets, once the other features have been
// fitted: their Schur complement.
Matrix candidate_products(const Problem& problem, const Matrix& products, Index candidates) {
  const Index fixed = problem.features() - candidates, size = candidates + problem.outputs();
  const auto source = [&](Index j) { return j < candidates ? j : j + fixed + 1; };
  Matrix remaining = zero_gram(size), overlaps(size, fixed);
  for (Index i = 0; i < size; ++i) {
    overlaps.row(i) = products.row(source(i)).segment(candidates, fixed);
    for (Index j = i; j < size; ++j) remaining(i, j) = products(source(i), source(j));
  }
  const auto entries = [&](Index row, Index first, Index count, double* out) {
    std::copy_n(&products(candidates + row, candidates + first), count, out);
  };
  if (Ldlt factor; fixed > 0 && factor.factor(problem.runtime(), fixed, entries)) {
    add_row_products(problem.runtime(), factor.whiten(problem.runtime(), overlaps), -1, remaining);
  }
  return remaining.topLeftCorner(size, size).selfadjointView<Eigen::Upper>();
}

}  // namespace

// A Cholesky factorisation that pivots on the gain in fit.
std::vector<Index> select_forward(const Problem& problem, const Vector& weights,
                                  const Vector& penalties, Index candidates, Index count,
                                  double least_gain) {
  const Index outputs = problem.outputs();
  const Matrix products =
      candidate_products(problem, centred_products(problem, weights, penalties), candidates);
  const Vector least_pivots = penalties.head(candidates);
  Vector pivots = products.diagonal().head(candidates);
  Matrix pulls = products.bottomLeftCorner(outputs, candidates);
  Matrix factor(count, products.cols());
  Vector taken = Vector::Zero(candidates);
  std::vector<Index> chosen(count);
  for (Index k = 0; k < count; ++k) {
    problem.runtime().poll();
    pivots = pivots.cwiseMax(least_pivots);
    const Vector gains = pulls.colwise().squaredNorm().transpose().cwiseQuotient(pivots);
    Index& best = chosen[k];
    if ((taken.array() > 0).select(-1.0, gains).maxCoeff(&best) < least_gain) {
      for (Index next = 0; k < count; ++next) {
        if (taken[next] == 0) chosen[k++] = next;
      }
      break;
    }
    taken[best] = 1;
    const Vector earlier = factor.col(best).head(k);
    factor.row(k) =
        (products.row(best) - earlier.transpose() * factor.topRows(k)) / std::sqrt(pivots[best]);
    pivots -= factor.row(k).head(candidates).cwiseAbs2();
    for (Index output = 0; output < outputs; ++output) {
      pulls.row(output) -= factor(k, candidates + output) * factor.row(k).head(candidates);
    }
  }
  return chosen;
}

}  // namespace robustelm

#include "smooth/forward_selection.hpp"

#include <cmath>

#include "kernels/vectors.hpp"
#include "linalg/normal_equations.hpp"

namespace robustelm {
namespace {

// Penalties of at least this many rounding errors of the diagonal keep every pivot positive.
constexpr double kLeastPenalty = 100;

// The products among the candidates, and then with the targets, once the intercept and the other
// features have been fitted: their Schur complement. Only the upper triangle has meaning.
Matrix candidate_products(const Problem& problem, const Vector& weights, const Vector& penalties,
                          Index candidates) {
  const Design& design = problem.design;
  const Runtime& runtime = problem.runtime();
  const Index features = problem.features();
  Moments moments(problem.intercept ? design.rough_mean(weights) : Vector::Zero(features),
                  problem.outputs());
  design.add_moments(WeightedRows(weights), moments.shift, problem.targets, 1, design.precision(),
                     moments.sums);
  Matrix& sums = moments.sums;
  const double least = kLeastPenalty * gram_rounding(design.precision(), features, 0);
  Vector totals(moments.size());
  for (Index j = 0; j < totals.size(); ++j) {
    if (j < features) sums(j, j) += std::max(penalties[j], least * sums(j, j));
    totals[j] = sums(std::min(j, features), std::max(j, features));
  }
  const double reciprocal = problem.intercept ? 1 / moments.weight() : 0;
  const auto centred = [&](Index i, Index j) {
    return sums(std::min(i, j), std::max(i, j)) - reciprocal * totals[i] * totals[j];
  };

  const Index fixed = features - candidates, size = candidates + problem.outputs();
  const auto source = [&](Index j) { return j < candidates ? j : j + fixed + 1; };
  Matrix remaining = zero_gram(size), overlaps(size, fixed);
  runtime.run(runtime.threads_for(size, 30.0 * size * features), size, [&](Index i, int) {
    for (Index j = 0; j < fixed; ++j) overlaps(i, j) = centred(source(i), candidates + j);
    for (Index j = i; j < size; ++j) remaining(i, j) = centred(source(i), source(j));
  });
  const auto entries = [&](Index row, Index first, Index count, double* out) {
    for (Index j = 0; j < count; ++j) out[j] = centred(candidates + row, candidates + first + j);
  };
  if (Ldlt factor; fixed > 0 && factor.factor(runtime, fixed, entries)) {
    add_row_products(runtime, factor.whiten(runtime, overlaps), -1, remaining);
  }
  return remaining;
}

}  // namespace

// A Cholesky factorisation that pivots on the gain in fit.
std::vector<Index> select_forward(const Problem& problem, const Vector& weights,
                                  const Vector& penalties, Index candidates, Index count,
                                  double least_gain) {
  const Index size = candidates + problem.outputs();
  const Matrix products = candidate_products(problem, weights, penalties, candidates);
  const auto product = [&](Index i, Index j) { return products(std::min(i, j), std::max(i, j)); };
  Vector pivots(candidates), gains(candidates);
  Matrix pulls(problem.outputs(), candidates), factor(count, size);
  for (Index j = 0; j < candidates; ++j) {
    pivots[j] = product(j, j);
    for (Index output = 0; output < pulls.rows(); ++output)
      pulls(output, j) = product(j, candidates + output);
  }
  std::vector<bool> taken(candidates);
  std::vector<Index> chosen;
  for (Index k = 0; k < count; ++k) {
    problem.runtime().poll();
    gains.setZero();
    for (Index output = 0; output < pulls.rows(); ++output) gains += pulls.row(output).cwiseAbs2();
    pivots = pivots.cwiseMax(penalties.head(candidates));
    gains = gains.cwiseQuotient(pivots);
    for (const Index j : chosen) gains[j] = -1;
    const Index best = std::max_element(gains.begin(), gains.end()) - gains.begin();
    if (gains[best] < least_gain) break;
    chosen.push_back(best);
    taken[best] = true;

    double* row = &factor(k, 0);
    for (Index j = 0; j < size; ++j) row[j] = product(best, j);
    for (Index earlier = 0; earlier < k; ++earlier)
      add_multiple(-factor(earlier, best), &factor(earlier, 0), size, row);
    factor.row(k) /= std::sqrt(pivots[best]);
    for (Index j = 0; j < candidates; ++j) pivots[j] -= row[j] * row[j];
    for (Index output = 0; output < pulls.rows(); ++output)
      add_multiple(-row[candidates + output], row, candidates, &pulls(output, 0));
  }
  for (Index next = 0; static_cast<Index>(chosen.size()) < count; ++next) {
    if (!taken[next]) chosen.push_back(next);
  }
  return chosen;
}

}  // namespace robustelm

#include "solvers/block_folds.hpp"

#include <cmath>

#include "kernels/vectors.hpp"

namespace robustelm {
namespace {

// v' S v, from the upper triangle of S.
double quadratic_form(const Matrix& sums, const Vector& v) {
  double total = 0;
  for (Index j = 0; j < v.size(); ++j) {
    total += v[j] * (2 * dot(&sums(j, j), &v[j], v.size() - j) - sums(j, j) * v[j]);
  }
  return total;
}

}  // namespace

BlockFolds::BlockFolds(const Problem& problem, const Vector& weights, const Folds& folds)
    : problem_(problem),
      all_(problem.design.rough_mean(weights), problem.outputs()),
      sums_(kFolds) {
  std::vector<WeightedRows> rows(kFolds);
  for (Index i = 0; i < problem.rows(); ++i) {
    if (weights[i] > 0) rows[folds[i]].add(i, weights[i]);
  }
  for (Index fold = 0; fold < kFolds; ++fold) {
    if (rows[fold].size() == 0) continue;
    sums_[fold] = zero_gram(all_.size());
    problem.design.add_moments(rows[fold], all_.shift, problem.targets, 1,
                               problem.design.precision(), sums_[fold]);
    all_.sums += sums_[fold];
  }
}

BlockFolds::Fits BlockFolds::fit(const Vector& penalties) const {
  const Index features = problem_.features();
  // The ridge must exceed the rounding of the sums.
  const Vector ridge =
      penalties + 10 * rounding_unit(problem_.design.precision()) * all_.diagonal().head(features);
  Fits fits{Matrix::Constant(problem_.outputs() * kFolds, features + 1, NAN), 0};
  Moments others = all_;
  for (Index fold = 0; fold < kFolds; ++fold) {
    if (sums_[fold].size() == 0) continue;
    others.sums = all_.sums - sums_[fold];
    NormalEquations equations;
    if (!(others.weight() > 1e-6 * all_.weight()) ||
        !equations.factor(problem_.runtime(), others, ridge, problem_.intercept)) {
      continue;
    }
    const Matrix coef = equations.solve();
    for (Index k = 0; k < coef.rows(); ++k) {
      fits.coef.row(k * kFolds + fold) = coef.row(k);
      // A row's residual is this times [h - shift, 1, target].
      Vector v = Vector::Zero(all_.size());
      std::copy_n(&coef(k, 0), features + 1, v.data());
      v[features] += dot(&coef(k, 0), all_.shift.data(), features);
      v[features + 1 + k] = -1;
      fits.loss += quadratic_form(sums_[fold], v);
    }
  }
  return fits;
}

}  // namespace robustelm

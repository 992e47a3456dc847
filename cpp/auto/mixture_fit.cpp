#include "auto/mixture_fit.hpp"

#include <cmath>

#include "data/bulk.hpp"

namespace robustelm {
namespace {

constexpr int kFirstSteps = 6;
// A change in the log-likelihood, for each row, that no longer matters.
constexpr double kSettledChange = 2e-3;

}  // namespace

MixtureFit::MixtureFit(const FramedTargets& targets, const Vector& weights, bool intercept,
                       Precision precision, NoiseModel noise)
    : targets_(&targets),
      weights_(&weights),
      intercept_(intercept),
      noise_(targets, weights, precision, std::move(noise)) {}

void MixtureFit::start_from(const Design& design, const Matrix& coef) {
  const Matrix fitted = design.fitted(coef);
  noise_.update({targets_->values - fitted, fitted.col(0), Vector::Zero(design.rows())});
}

Vector MixtureFit::row_weights() const {
  if (noise_.trust().size() == 0) return weights_->cwiseProduct(targets_->admitted);
  const Vector weights = weights_->cwiseProduct(noise_.trust());
  return weights * (std::max(weights_->dot(noise_.beliefs()), 1.0) / weights.sum());
}

void MixtureFit::step(const Design& design) {
  const bool first = noise_.trust().size() == 0;
  const Vector weights = row_weights();
  used_trust_ = first ? targets_->admitted : noise_.trust();
  used_factor_ = weights.sum() / weights_->dot(used_trust_);
  last = {};  // frees the old factor first
  last = fit_by_evidence(problem(design), weights, prior);
  // Outliers that don't depend on the inputs leave least squares the right shape, but shift it.
  // A constant start would instead reject a steep target's extremes before they could be fitted.
  for (Index k = 0; first && k < last.left_out.values.cols(); ++k) {
    auto column = last.left_out.values.col(k);
    column.array() -= densest_point(column, weights);
  }
  noise_.update(last.left_out);
  objective.push_back(-noise_.log_likelihood());
}

void MixtureFit::begin(const Design& design) {
  for (int steps = 0; steps < kFirstSteps; ++steps) step(design);
}

void MixtureFit::settle(const Design& design, int most_steps) {
  for (int steps = 1; steps <= most_steps; ++steps) {
    step(design);
    if (steps == 1) continue;
    const double change = objective.back() - objective[objective.size() - 2];
    if (std::abs(change) < kSettledChange * weights_->sum()) return;
  }
}

}  // namespace robustelm

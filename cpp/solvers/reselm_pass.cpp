#include "solvers/reselm_pass.hpp"

#include "solvers/reweighting.hpp"

namespace robustelm {
namespace {

constexpr double kStepError = 1e-9;
constexpr int kMostPassesPerStep = 5;

}  // namespace

double ReselmPass::pull_of(Index begin, Index count, const double* fitted, double* pull) const {
  return loss_.pull(count, problem_.outputs(), &problem_.targets(begin, 0),
                    &problem_.weights[begin], fitted, pull);
}

void ReselmPass::evaluate(const Matrix& coef, Evaluation& at) const {
  at.sweep(problem_.design, coef, [&](auto... block) { return pull_of(block...); });
}

Matrix ReselmPass::refined_step(const RidgeSystem& system, const Matrix& coef, Evaluation& at) {
  // The first column's pull at the guess is that of the squares which DCA's step from `coef`
  // minimises. The second's is the loss's own.
  const auto pull_of_both = [&](Index begin, Index count, const double* fitted, double* pull) {
    double here[kSweepRows] = {}, ahead[kSweepRows] = {}, pull_here[kSweepRows],
           pull_ahead[kSweepRows];
    for (Index i = 0; i < count; ++i) here[i] = fitted[2 * i], ahead[i] = fitted[2 * i + 1];
    const double loss = pull_of(begin, count, here, pull_here);
    pull_of(begin, count, ahead, pull_ahead);
    for (Index i = 0; i < count; ++i) {
      pull[2 * i] = pull_here[i] + problem_.weights[begin + i] * (here[i] - ahead[i]);
      pull[2 * i + 1] = pull_ahead[i];
    }
    return loss;
  };

  if (guess_.size() == 0) guess_ = coef;
  Evaluation both;
  Matrix points(2, coef.cols());
  for (int passes = 1;; ++passes) {
    points << coef, guess_;
    both.sweep(problem_.design, points, pull_of_both);
    const Matrix steps = system.step(guess_.replicate(2, 1), both);
    const Matrix correction = steps.row(0), step = guess_ + correction - coef;
    // The correction over the step is the system's relative error, and so the correction's own.
    if (correction.squaredNorm() > kStepError * step.norm() * coef.norm() &&
        passes < kMostPassesPerStep) {
      guess_ += correction;
      continue;
    }
    // The next step passes on anything from none to all of the guess's error; half is the safest.
    guess_ += correction / 2 + steps.row(1);
    at.fitted = both.fitted.col(0);
    at.loss = both.loss;
    return step;
  }
}

Reweighting weigh_exponentially(const Vector& norms, const Vector& weights, double sigma) {
  const Index rows = norms.size();
  Vector losses = Vector::Zero(round_up(rows, kSweepRows)), factors(losses.size());
  losses.head(rows) = norms.cwiseAbs2();
  ExponentialLoss(sigma).evaluate(losses.data(), losses.size(), factors.data());
  return {factors.head(rows), weights.dot(losses.head(rows))};
}

}  // namespace robustelm

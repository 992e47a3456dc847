// Wang et al.'s Algorithm 1. Its step is the ridge fit to the targets H coef + r exp(-r^2/sigma^2),
// which minimises a quadratic that lies above the objective and touches it at coef.
#include "kernels/selection.hpp"
#include "solvers/dca.hpp"
#include "solvers/exponential_loss.hpp"
#include "solvers/reweighting.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {
namespace {

using RowValues = Batch<double, kSweepRows / kLanes<double>>;

// The one fused pass: residuals, loss, weights and gradient, a few rows at a time.
void evaluate(const Problem& problem, const ExponentialLoss<RowValues>& loss, const Matrix& coef,
              Evaluation& at) {
  const Index outputs = problem.outputs();
  at.sweep(problem.design, coef, [&](Index begin, Index count, const double* fitted, double* pull) {
    const double *targets = &problem.targets(begin, 0), *weights = &problem.weights[begin];
    if (outputs == 1 && count == kSweepRows) {
      const RowValues residuals = RowValues::load(targets) - RowValues::load(fitted);
      const auto value = loss(residuals * residuals);
      (residuals * (value.weight * RowValues::load(weights))).store(pull);
      return (value.loss * RowValues::load(weights)).sum();
    }
    double squares[kSweepRows] = {}, present[kSweepRows] = {}, factors[kSweepRows];
    for (Index i = 0; i < count; ++i) {
      present[i] = weights[i];
      for (Index j = i * outputs; j < (i + 1) * outputs; ++j) {
        pull[j] = targets[j] - fitted[j];
        squares[i] += pull[j] * pull[j];
      }
    }
    const auto value = loss(RowValues::load(squares));
    (value.weight * RowValues::load(present)).store(factors);
    for (Index i = 0; i < count; ++i) {
      for (Index j = i * outputs; j < (i + 1) * outputs; ++j) pull[j] *= factors[i];
    }
    return (value.loss * RowValues::load(present)).sum();
  });
}

}  // namespace

Reweighting weigh_exponentially(const Vector& norms, const Vector& weights, double sigma) {
  const ExponentialLoss<RowValues> loss(sigma);
  const Index rows = norms.size();
  Vector losses = Vector::Zero(round_up(rows, kSweepRows)), factors(losses.size());
  losses.head(rows) = norms.cwiseAbs2();
  for (Index i = 0; i < rows; i += kSweepRows) {
    const auto value = loss(RowValues::load(&losses[i]));
    value.loss.store(&losses[i]);
    value.weight.store(&factors[i]);
  }
  return {factors.head(rows), weights.dot(losses.head(rows))};
}

Solution solve_reselm(const Problem& problem, const Method& method, const Start& start) {
  const double sigma = *method.sigma / problem.unit;
  const ExponentialLoss<RowValues> loss(sigma);
  RidgeSystem system(problem);
  // With exact gradients, a system that is nearly right takes other steps to the same end.
  if (method.accelerate && method.tol > 0) {
    system.factor_roughly(method.ridge(), 1);
  } else {
    system.factor(problem.weights, method.ridge());
  }

  Matrix first = start ? *start : system.solve();
  if (!first.allFinite()) first = system.fit().coef;  // a target overflowed the float32 sums

  Solution solution;
  Dca dca(method, std::move(first));
  Evaluation at;
  const auto complete = [&](Slope& slope) {
    slope.descent = system.descent(slope.coef, at);
    slope.step = system.step(slope.coef, at);
  };
  while (!dca.finished()) {
    evaluate(problem, loss, dca.trial(), at);
    if (dca.advance(ridge_objective(at.loss, method.ridge(), dca.trial()), complete)) {
      std::swap(solution.fit.fitted, at.fitted);
    }
  }

  solution.fit.coef = dca.coef();
  const Vector norms = row_norms(problem.targets - solution.fit.fitted);
  solution.weights = weigh_exponentially(norms, problem.weights, sigma).weights;
  solution.objective = dca.objective();
  solution.objective_unit = objective_unit(problem, method);
  solution.converged = dca.converged();
  solution.posterior = system.release();
  return solution;
}

}  // namespace robustelm

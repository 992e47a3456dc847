// Zhang and Luo (2015). With v the multipliers over mu, their updates
//   e = soft(r + v, 1 / mu),   v' = v + r - e,   coef = ridge fit to y - e + v'
// come to v' = r + v clipped at 1 / mu, and a ridge fit to H coef + 2 v' - v. That form doesn't
// cancel when a target is huge.
#include <cmath>

#include "data/selection.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {
namespace {

// 1 / mu = |y|_1 / 2N, about the mean if there is an intercept.
double clip_radius(const Problem& problem) {
  const double total = problem.weights.sum();
  Matrix targets = problem.targets;
  if (problem.intercept) targets.rowwise() -= problem.weights.transpose() * problem.targets / total;
  const double radius = problem.weights.dot(row_norms(targets)) / (2 * total);
  return radius > 0 ? radius : 1;
}

double norm_of(const double* values, Index count) {
  return count == 1 ? std::abs(*values) : Eigen::Map<const Vector>(values, count).norm();
}

}  // namespace

Solution solve_orelm(const Problem& problem, const Method& method) {
  const Index outputs = problem.outputs();
  const double radius = clip_radius(problem);
  const double penalty = method.ridge() * problem.unit;  // |r| has one unit, |coef|^2 two
  RidgeSystem system(problem);
  system.factor(problem.weights, 2 * penalty * radius);

  Matrix multipliers = Matrix::Zero(problem.rows(), outputs);
  const auto pull_of = [&](Index begin, Index count, const double* fitted, double* pull) {
    double loss = 0;
    for (Index i = begin; i < begin + count; ++i, fitted += outputs, pull += outputs) {
      double* multiplier = &multipliers(i, 0);
      for (Index k = 0; k < outputs; ++k) pull[k] = problem.targets(i, k) - fitted[k];
      loss += problem.weights[i] * norm_of(pull, outputs);
      for (Index k = 0; k < outputs; ++k) pull[k] += multiplier[k];
      const double shrink = radius / std::max(radius, norm_of(pull, outputs));
      for (Index k = 0; k < outputs; ++k) {
        const double previous = std::exchange(multiplier[k], pull[k] * shrink);
        pull[k] = problem.weights[i] * (2 * multiplier[k] - previous);
      }
    }
    return loss;
  };

  const double tol = reachable_tolerance(problem.design.precision(), method.tol);
  Solution solution;
  solution.converged = false;
  Matrix coef = system.solve();
  Evaluation at;
  while (true) {
    at.sweep(problem.design, coef, pull_of);
    solution.objective.push_back(2 * ridge_objective(at.loss, penalty, coef));
    require_no_overflow(std::isfinite(solution.objective.back()));
    if (solution.converged || solution.steps() == method.max_iter) break;
    const Matrix step = system.step(coef, at);
    coef += step;
    solution.converged = is_small(step, coef, tol);
  }

  solution.weights = radius / row_norms(problem.targets - at.fitted).array().max(radius);
  solution.fit = {std::move(coef), std::move(at.fitted)};
  solution.objective_unit = problem.unit;
  solution.posterior = system.release();
  return solution;
}

}  // namespace robustelm

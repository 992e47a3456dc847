// Ekmekcioglu, Akkaya and Pinar's Algorithm 1. The ridge system updates its Gram matrix with only
// the rows that entered or left the subset.
#include "data/selection.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {
namespace {

// Unlike infinity, it gives 0 for a dropped row. Its square still overflows for a kept one.
constexpr double kLargest = std::numeric_limits<double>::max();

}  // namespace

Solution solve_suber(const Problem& problem, const Method& method, const Start& start) {
  const double budget = kept_weight(problem.weights, *method.keep);
  RidgeSystem system(problem);
  Vector kept;  // the weights that the system was last factored with
  const auto refit = [&](Vector weights) {
    kept = std::move(weights);
    system.factor(kept, method.ridge());
    return system.solve();
  };

  Solution solution;
  Matrix coef = start ? *start : refit(problem.weights);
  while (true) {
    const Vector norms = row_norms(problem.targets - problem.design.fitted(coef));
    require_no_overflow(!std::isnan(norms.sum()));
    Vector subset = keep_least(norms, problem.weights, budget);
    const double loss = subset.cwiseProduct(norms.cwiseMin(kLargest)).dot(norms.cwiseMin(kLargest));
    const double objective = ridge_objective(loss, method.ridge(), coef);
    // Each new subset lowers the objective, unless only rounding tells it from the last one.
    const bool stalled = solution.steps() > 0 && !(objective < solution.objective.back());
    solution.objective.push_back(objective);
    solution.converged = stalled || (kept.size() > 0 && subset == kept);
    if (solution.converged || solution.steps() == method.max_iter) break;
    coef = refit(std::move(subset));
  }

  solution.fit = system.fit();
  solution.weights = kept.cwiseQuotient(problem.weights);
  solution.objective_unit = objective_unit(problem, method);
  solution.posterior = system.release();
  return solution;
}

}  // namespace robustelm

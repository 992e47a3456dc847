// Wang et al.'s Algorithm 1. Its step is the ridge fit to the targets H coef + r exp(-r^2/sigma^2),
// which minimises a quadratic that lies above the objective and touches it at coef.
#include "data/selection.hpp"
#include "solvers/reselm_hessian.hpp"
#include "solvers/reselm_pass.hpp"
#include "solvers/reweighting.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {
namespace {

// What `refined_step` costs beyond a plain pass.
constexpr double kRefinedStepPasses = 0.4;

}  // namespace

Solution solve_reselm(const Problem& problem, const Method& method, const Start& start) {
  // With exact gradients, a system that is nearly right takes other steps to the same end. But the
  // paper's steps, or a given number of any, are themselves the answer.
  const bool any_path = method.accelerate && method.tol > 0;
  RidgeSystem system(problem);
  if (any_path) {
    system.factor_roughly(method.ridge(), 1);
  } else if (!method.accelerate && problem.outputs() == 1) {
    system.factor_roughly(method.ridge(), kRefiningPasses + kRefinedStepPasses * method.max_iter);
  } else {
    system.factor(problem.weights, method.ridge());
  }

  Matrix first = start ? *start : system.solve();
  // A target may have overflowed the float32 sums.
  if (!start && (!first.allFinite() || (system.is_rough() && !any_path))) first = system.fit().coef;
  const bool refining = system.is_rough() && !any_path;

  const double sigma = *method.sigma / problem.unit;
  ReselmPass pass(problem, sigma);
  HessianGuide guide(problem, method, sigma);
  Dca dca(method, std::move(first));
  Solution solution;
  Evaluation at;
  Matrix refined;
  const auto complete = [&](Slope& slope) {
    if (!refining) slope.descent = system.descent(slope.coef, at);
    slope.step = refining ? refined : system.step(slope.coef, at);
  };
  while (!dca.finished()) {
    if (refining) {
      refined = pass.refined_step(system, dca.trial(), at);
    } else {
      pass.evaluate(dca.trial(), at);
    }
    if (dca.advance(ridge_objective(at.loss, method.ridge(), dca.trial()), complete)) {
      std::swap(solution.fit.fitted, at.fitted);
      guide.advise(dca, solution.fit.fitted);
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

#include "data/selection.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {

Solution solve_ridge(const Problem& problem, const Method& method) {
  RidgeSystem system(problem);
  system.factor_roughly(method.ridge(), kRefiningPasses);
  Solution solution;
  solution.fit = system.fit();
  const double loss =
      problem.weights.dot(row_norms(problem.targets - solution.fit.fitted).cwiseAbs2());
  solution.weights = Vector::Ones(problem.rows());
  solution.objective = {ridge_objective(loss, method.ridge(), solution.fit.coef)};
  solution.objective_unit = objective_unit(problem, method);
  solution.posterior = system.release();
  return solution;
}

}  // namespace robustelm

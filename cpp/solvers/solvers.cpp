#include "solvers/solvers.hpp"

namespace robustelm {

Solution solve(const Problem& problem, const Method& method, const Start& start) {
  switch (method.algorithm) {
    case Algorithm::reselm:
      return solve_reselm(problem, method, start);
    case Algorithm::suber:
      return solve_suber(problem, method, start);
    case Algorithm::irls:
      return solve_irls(problem, method, start);
    case Algorithm::welm:
    case Algorithm::irwelm:
      return solve_welm(problem, method);
    case Algorithm::orelm:
      return solve_orelm(problem, method);
    default:
      return solve_ridge(problem, method);
  }
}

}  // namespace robustelm

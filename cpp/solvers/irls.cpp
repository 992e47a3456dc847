// Chen et al. (2017): iteratively reweighted least squares, with the scale found anew at each step.
#include "data/selection.hpp"
#include "solvers/reweighting.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {

Solution solve_irls(const Problem& problem, const Method& method, const Start& start) {
  return reweight(problem, method, start, [&](const Matrix& residuals) {
    const Vector norms = row_norms(residuals);
    const double deviation = quantile(norms, problem.weights, 0.5) / kNormalQuartile;
    return weigh_by_loss(method.loss, norms, problem.weights,
                         floored_deviation(problem, deviation));
  });
}

}  // namespace robustelm

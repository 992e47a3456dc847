// WELM (Deng et al., 2009) and its iterated form, IRWELM (Horata et al., 2013).
#include "data/selection.hpp"
#include "solvers/reweighting.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {
namespace {

constexpr double kTrusted = 2.5, kRejected = 3, kLeastWeight = 1e-4;

// From each output's interquartile range; their norm goes with the norm of a row's residuals.
double quartile_deviation(const Matrix& residuals, const Vector& weights) {
  Matrix ranges(1, residuals.cols());
  for (Index k = 0; k < residuals.cols(); ++k) {
    const Vector column = residuals.col(k);
    ranges(0, k) = quantile(column, weights, 0.75) - quantile(column, weights, 0.25);
  }
  return row_norms(ranges)[0] / (2 * kNormalQuartile);
}

}  // namespace

Solution solve_welm(const Problem& problem, const Method& method) {
  const bool once = method.algorithm == Algorithm::welm;
  Method settings = method;
  if (once) settings.max_iter = 1;
  Solution solution = reweight(problem, settings, {}, [&](const Matrix& residuals) {
    const Vector norms = row_norms(residuals);
    const double deviation =
        floored_deviation(problem, quartile_deviation(residuals, problem.weights));
    const Vector weights = ((kRejected - norms.array() / deviation) / (kRejected - kTrusted))
                               .min(1.0)
                               .max(kLeastWeight);
    return Reweighting{weights, weights.cwiseProduct(problem.weights).dot(norms.cwiseAbs2())};
  });
  solution.converged |= once;
  return solution;
}

}  // namespace robustelm

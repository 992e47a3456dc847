#include "fit/fit.hpp"

#include <cmath>

#include "kernels/selection.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {
namespace {

// Residuals this far below the targets' own spread are no longer a measure of the noise.
constexpr double kInterpolatedShare = 1e-3;

bool interpolates(const Problem& problem, const Solution& solution) {
  if ((solution.weights.array() > 0).count() > problem.features() + problem.intercept) return false;
  const Vector weights = solution.weights.cwiseProduct(problem.weights);
  const Matrix about_mean = problem.targets.rowwise() -
                            weights.transpose().lazyProduct(problem.targets).eval() / weights.sum();
  return weighted_sum(weights, row_norms(problem.targets - solution.fit.fitted)) <
         kInterpolatedShare * weighted_sum(weights, row_norms(about_mean));
}

}  // namespace

Fit fit(const Runtime& runtime, const Data& data, const FitOptions& options) {
  Random random(options.seed);
  Fit result;
  result.network = options.hidden
                       ? draw_network(runtime, *options.hidden, data.inputs, data.weights, random)
                       : Network::identity(data.inputs.columns);
  const Design design(runtime, result.network, data.inputs, options.precision);
  const TargetScale scale = TargetScale::of(data.targets, options.intercept);
  const Matrix targets = scale.apply(data.targets);
  const Problem problem{design, targets, data.weights, options.intercept, scale.unit};

  result.method = options.method;
  Solution solution = solve(problem, result.method);

  result.coef = scale.restore(solution.fit.coef);
  const double largest = with_scalar(options.precision, [](auto zero) -> double {
    return std::numeric_limits<decltype(zero)>::max();
  });
  require_no_overflow(std::isfinite(solution.objective.back()) &&
                      (result.coef.array().abs() <= largest).all());
  result.interpolates = interpolates(problem, solution);
  result.residuals = std::move(solution.fit.fitted);
  result.residuals = (targets - result.residuals) * scale.unit;
  result.weights = std::move(solution.weights);
  result.objective = Eigen::Map<const Vector>(solution.objective.data(), solution.steps() + 1);
  result.objective *= solution.objective_unit;
  result.converged = solution.converged;
  result.posterior = std::move(solution.posterior);
  return result;
}

}  // namespace robustelm

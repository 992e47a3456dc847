#include "fit/fit.hpp"

#include <cmath>

#include "data/selection.hpp"
#include "pilot/settings.hpp"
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

void require_representable(const Matrix& coef, Precision precision) {
  const double largest = with_scalar(
      precision, [](auto zero) -> double { return std::numeric_limits<decltype(zero)>::max(); });
  require_no_overflow((coef.array().abs() <= largest).all());
}

Fit from_auto(AutoFit found, const Data& data, const FitOptions& options) {
  require_representable(found.coef, options.precision);
  Fit result;
  result.network = std::move(found.network);
  result.method = options.method;
  result.coef = std::move(found.coef);
  result.weights = std::move(found.weights);
  result.objective = std::move(found.costs);
  if (options.classes == 0) {
    result.residuals = data.targets - found.predictions;
    result.objective *= data.inputs.rows;
  }
  result.posterior = std::move(found.posterior);
  result.trace = std::move(found.trace);
  result.penalties = std::move(found.penalties);
  result.head = std::move(found.head);
  result.conclusion = std::move(found.conclusion);
  return result;
}

}  // namespace

Fit fit(const Runtime& runtime, const Data& data, const FitOptions& options) {
  if (options.method.algorithm == Algorithm::automatic) {
    return from_auto(fit_automatically(runtime, data, options), data, options);
  }
  Random random(options.seed);

  const double mean_weight = weight_of_a_row(options.method, data.weights);
  const Vector normalised = mean_weight == 1 ? Vector() : data.weights / mean_weight;
  const Vector& weights = mean_weight == 1 ? data.weights : normalised;
  Method method = options.method;
  if (method.C) *method.C *= mean_weight;

  Fit result;
  result.network = options.hidden
                       ? draw_network(runtime, *options.hidden, data.inputs, weights, random)
                       : Network::identity(data.inputs.columns);
  const Design design(runtime, result.network, data.inputs, options.precision);
  const TargetScale scale = TargetScale::of(data.targets, options.intercept, weights);
  const Matrix targets = scale.apply(data.targets, method.furthest_target());
  const Problem problem{
      design, targets, weights, options.intercept, scale.unit, options.hidden.has_value()};
  result.trace.mark("features");

  const Tuned tuned = tune(problem, {method})[0];
  result.trace.mark("settings");
  Solution solution = solve(problem, tuned.method, tuned.start);
  result.method = tuned.method;
  result.method.C = options.method.C.value_or(*tuned.method.C / mean_weight);
  result.conclusion.outlier_share = tuned.outlier_share;

  result.coef = scale.restore(solution.fit.coef);
  require_no_overflow(std::isfinite(solution.objective.back()));
  require_representable(result.coef, options.precision);
  result.interpolates = interpolates(problem, solution);
  result.residuals = scale.residuals(data.targets, std::move(solution.fit.fitted));
  result.weights = std::move(solution.weights);
  result.objective = Eigen::Map<const Vector>(solution.objective.data(), solution.steps() + 1);
  result.objective *= solution.objective_unit;
  result.converged = solution.converged;
  result.posterior = std::move(solution.posterior);
  result.trace.mark("solve");
  return result;
}

}  // namespace robustelm

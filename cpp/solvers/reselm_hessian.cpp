#include "solvers/reselm_hessian.hpp"

#include <cmath>

#include "data/selection.hpp"
#include "linalg/normal_equations.hpp"
#include "solvers/reweighting.hpp"

namespace robustelm {
namespace {

// A smaller H takes too little time to be worth saving.
constexpr Index kFewestHessianValues = 1 << 17;
// Summing this many features in float32 takes as long as a step.
constexpr double kFeaturesPerStep = 16;
// The steps that are left even with the Hessian.
constexpr double kNewtonSteps = 7;
// A move that lowers the objective by a share below this is near a minimum.
constexpr double kNearMinimum = 1e-4;
// The rate of progress is that of the latest moves over as many before them.
constexpr Index kRateSteps = 3;
// Rows with less curvature, which are most of the wrong ones, are left out.
constexpr double kLeastCurvature = 0.05;
constexpr double kMostHessianError = 0.3;
constexpr Index kSpreadRows = 16;

// The largest variance of a feature, from a few rows.
double rough_variance(const Design& design, const Vector& mean) {
  Random random(0);
  Vector squares = Vector::Zero(mean.size());
  for (Index draw = 0; draw < kSpreadRows; ++draw) {
    squares += (design.block(random.below(design.rows()), 1).transpose() - mean).cwiseAbs2();
  }
  return squares.maxCoeff() / kSpreadRows;
}

// If the gains go on shrinking as fast as they lately have, until they are tol^2 or mere rounding.
double steps_left(const std::vector<double>& objective, double tol) {
  const auto gain = [&](Index from, Index to) {
    return objective.rbegin()[from] - objective.rbegin()[to];
  };
  const double steady =
      std::log(gain(2 * kRateSteps, kRateSteps) / gain(kRateSteps, 0)) / kRateSteps;
  const double sudden = std::log(gain(3, 2) / gain(1, 0)) / 2;
  const double way = std::log(gain(kRateSteps, 0) / objective.back() / std::max(tol * tol, 1e-14));
  return way / std::max({steady, sudden, 1e-3});
}

}  // namespace

HessianGuide::HessianGuide(const Problem& problem, const Method& method, double sigma)
    : problem_(problem), ridge_(method.ridge()), sigma_(sigma), tol_(method.tol) {
  const Index rows = problem.rows(), features = problem.features();
  // Several outputs would share each row's curvature, in one much larger matrix.
  if (!method.accelerate || ridge_ == 0 || problem.outputs() > 1 || rows < features ||
      rows * features < kFewestHessianValues) {
    return;
  }
  shift_ = problem.design.rough_mean(problem.weights);
  const double magnitude = problem.weights.sum() * rough_variance(problem.design, shift_);
  const bool single = gram_rounding(Precision::float32, features, rows) * magnitude <=
                      kMostHessianError / 2 * ridge_;
  arithmetic_ = single ? Precision::float32 : Precision::float64;
  next_try_ = 2 * kRateSteps;
  cost_ = features / kFeaturesPerStep * (single ? 1 : 2);
}

void HessianGuide::advise(Dca& dca, const Matrix& fitted) {
  const std::vector<double>& objective = dca.objective();
  const Index steps = static_cast<Index>(objective.size()) - 1;
  if (steps < next_try_ || dca.finished()) return;
  const double gain = objective[steps - 1] / objective[steps] - 1;
  if (!(gain < kNearMinimum && steps_left(objective, tol_) > cost_ + kNewtonSteps)) return;
  // Waiting longer after each try keeps their cost to a small share of a long iteration's.
  next_try_ = steps + cost_ + kNewtonSteps;
  cost_ *= 2;
  if (NewtonStep newton = factor(fitted)) dca.follow(std::move(newton));
}

NewtonStep HessianGuide::factor(const Matrix& fitted) const {
  // Half of the loss has the second derivative (1 - 2 r^2 / sigma^2) exp(-r^2 / sigma^2).
  const Vector norms = row_norms(problem_.targets - fitted);
  const Vector factors = weigh_exponentially(norms, problem_.weights, sigma_).weights;
  WeightedRows convex, concave;
  for (Index i = 0; i < norms.size(); ++i) {
    const double ratio = norms[i] / sigma_, curvature = factors[i] * (1 - 2 * ratio * ratio);
    if (!(std::abs(curvature) >= kLeastCurvature)) continue;
    (curvature > 0 ? convex : concave).add(i, std::abs(curvature) * problem_.weights[i]);
  }

  const Index features = problem_.features();
  Moments moments(shift_, 1);
  problem_.design.add_moments(convex, shift_, problem_.targets, 1, arithmetic_, moments.sums);
  const Vector magnitudes = moments.diagonal().head(features);
  problem_.design.add_moments(concave, shift_, problem_.targets, -1, arithmetic_, moments.sums);
  const Vector penalties = Vector::Constant(features, ridge_);
  const auto equations = std::make_shared<NormalEquations>();
  if (!(moments.weight() > 0 &&
        equations->factor(problem_.runtime(), moments, penalties, problem_.intercept) &&
        equations->error(gram_rounding(arithmetic_, features, problem_.rows()), magnitudes,
                         penalties, kMostHessianError) <= kMostHessianError)) {
    return {};
  }
  return [equations](const Matrix& descent) { return equations->solve(descent); };
}

}  // namespace robustelm

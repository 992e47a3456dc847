#include "pilot/settings.hpp"

#include <cmath>

#include "data/bulk.hpp"
#include "data/distinct_rows.hpp"
#include "pilot/pilot.hpp"

namespace robustelm {
namespace {

constexpr int kMostPlainSteps = 10;
constexpr double kSettledRidge = 0.15;
// The mixture's ridge is sized by the mean square of heavy-tailed noise, which is on the high side.
constexpr double kRidgeRelief = 2;
// Dropping a real extreme costs more than keeping a mild outlier.
constexpr double kLeastKeptBelief = 0.3;
// sigma is this many times the residual that all but a twentieth of the sound rows stay within.
constexpr double kSigmaFactor = 2, kSigmaQuantile = 0.95;

Inputs features_of(const Design& design) {
  return with_scalar(design.precision(), [&](auto zero) {
    return Inputs{design.row<decltype(zero)>(0), design.precision(), design.rows(),
                  design.columns(), design.stride()};
  });
}

// Believes every row.
double plain_ridge(const Problem& problem, const Pilot& pilot, const Design& design) {
  const Matrix targets =
      pilot.sample.targets / std::max(pilot.sample.targets.cwiseAbs().maxCoeff(), 1.0);
  const Problem plain{design, targets, pilot.sample.weights, problem.intercept, 1};
  Prior prior = Prior::uniform(design);
  for (int step = 0; step < kMostPlainSteps; ++step) {
    const double before = prior.variances[0];
    fit_by_evidence(plain, plain.weights, prior);
    if (std::abs(std::log(prior.variances[0] / before)) < kSettledRidge) break;
  }
  return prior.penalties()[0] / pilot.sample.weight_factor;
}

// The ridge with which the method's loss and penalty pull as the mixture's squares do.
// `unit` is that of the mixture's targets, in y's units.
double equivalent_ridge(const Method& method, const MixtureFit& mixture, const Vector& sound,
                        double unit) {
  const double ridge = mixture.prior.penalties()[0];
  if (method.algorithm == Algorithm::orelm) {
    const double typical = sound.dot(mixture.last.left_out.sizes().cwiseAbs()) / sound.sum();
    return ridge / (2 * std::max(typical, mixture.noise().model().scales.minCoeff()) * unit);
  }
  if (!method.l1_penalty) return ridge;
  const double size = slopes(mixture.last.fit.coef).colwise().norm().mean();
  return ridge * (size > 0 ? size : 1) * unit;
}

double automatic_sigma(const MixtureFit& mixture, const Vector& sound) {
  const Vector sizes = mixture.last.left_out.sizes().cwiseAbs();
  const double edge = weighted_quantile(sizes, sound, kSigmaQuantile);
  return kSigmaFactor * std::max(edge, mixture.noise().model().scales.minCoeff());
}

Tuned read_settings(const Problem& problem, const Pilot& pilot, const MixtureFit& mixture,
                    const Method& method) {
  Tuned tuned{method, {}};
  const Vector &weights = pilot.sample.weights, &beliefs = mixture.noise().beliefs();
  const Vector sound = weights.cwiseProduct(beliefs);
  const double unit = pilot.frame.scale().unit * problem.unit;
  if (!method.C) {
    tuned.method.C =
        kRidgeRelief * pilot.sample.weight_factor / equivalent_ridge(method, mixture, sound, unit);
    tuned.method.least_coefficient *= unit;
  }
  if (method.algorithm == Algorithm::reselm && !method.sigma) {
    tuned.method.sigma = automatic_sigma(mixture, sound) * unit;
  }
  if (method.algorithm == Algorithm::suber && !method.keep) {
    const double believed = (beliefs.array() >= kLeastKeptBelief).select(weights, 0.0).sum();
    tuned.method.keep = std::clamp(believed / weights.sum(), 0.5, 1.0);
  }
  if (method.robust_start) tuned.start = pilot.frame.scale().restore(mixture.last.fit.coef);
  tuned.outlier_share = mixture.noise().rejected_share();
  return tuned;
}

}  // namespace

bool has_automatic_settings(const Method& method) {
  return !method.C || (method.algorithm == Algorithm::reselm && !method.sigma) ||
         (method.algorithm == Algorithm::suber && !method.keep);
}

double weight_of_a_row(const Method& method, const Vector& weights) {
  if (!has_automatic_settings(method)) return 1;
  const double heaviest = weights.maxCoeff();  // their plain sum could overflow
  return (weights / heaviest).mean() * heaviest;
}

std::vector<Tuned> tune(const Problem& problem, const std::vector<Method>& methods) {
  std::vector<Tuned> tuned;
  for (const Method& method : methods) tuned.push_back({method, {}});
  const auto is_open = [](const Method& method) {
    return has_automatic_settings(method) || method.robust_start;
  };
  if (std::none_of(methods.begin(), methods.end(), is_open)) return tuned;

  Random random(0);
  Pilot pilot(problem.runtime(),
              draw_distinct_sample(problem.runtime(),
                                   {features_of(problem.design), problem.targets, problem.weights},
                                   usual_sample_rows(problem.rows()), random),
              problem.intercept, problem.design.precision());
  const Network features = Network::identity(problem.features());
  if (methods[0].algorithm == Algorithm::ridge) {
    const double C = 1 / plain_ridge(problem, pilot, pilot.design(features));
    for (Tuned& each : tuned) each.method.C = each.method.C.value_or(C);
    return tuned;
  }
  pilot.admit_predictable_targets(features);
  MixtureFit mixture = pilot.mixture();
  mixture.fit_given(features, pilot.design(features));
  for (Tuned& each : tuned) each = read_settings(problem, pilot, mixture, each.method);
  return tuned;
}

}  // namespace robustelm

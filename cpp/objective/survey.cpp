#include "objective/survey.hpp"

#include "data/selection.hpp"
#include "errors/values.hpp"
#include "errors/working.hpp"
#include "pilot/pilot.hpp"

namespace robustelm {
namespace {

constexpr Index kMostSurveyedLinks = 128;
// A few wrong signs may be believed by the first fit.
constexpr double kMostNegatives = 0.05;
// Over a range this narrow beside the targets' size, a root is as good as a straight line.
constexpr double kNarrowRange = 0.15;
// A higher power turns an error in the score into a greater one in y, so it must gain more.
TUNE(kHandicap2, 0.0);
TUNE(kHandicap4, 0.03);
TUNE(kLeastLinkGain, 3);
TUNE(kForce, 0);

Survey survey_output(Sample sample, const FitOptions& request, const Network& network) {
  const Runtime one_thread;  // its fits are small, and the outputs run side by side
  Pilot pilot(one_thread, std::move(sample), request.intercept, Precision::float64);
  const Design design = pilot.design(network);
  pilot.admit_predictable_targets(network);
  MixtureFit first = pilot.mixture();
  first.prior = Prior::uniform(design);
  first.begin(design);
  const Vector y = pilot.sample.targets.col(0), weights = first.weights.cwiseMax(1e-12);
  const auto noise_of = [&](const EvidenceFit& fit) {
    return std::max(quantile(fit.left_out.values.col(0).cwiseAbs(), weights, 0.7), 1e-4);
  };
  const TargetScale scale = pilot.frame.scale();
  Survey best{{}, scale.unit * noise_of(first.last)};
  // A root's link needs an intercept, and never gives a constant exactly.
  if (!request.hidden || !request.intercept || request.family == kReal || pilot.frame.reach == 0)
    return best;

  const Index rows = y.size();
  Vector sound(rows), sizes(rows), counted(rows);
  for (Index i = 0; i < rows; ++i) {
    sound[i] = pilot.sample.weights[i] * std::max(first.noise().beliefs()[i], 0.02) *
               pilot.targets.tame[i];
    sizes[i] = std::min(std::abs(y[i]), 1e300),
    counted[i] = std::max(sizes[i] > 0 ? sound[i] : 0, 1e-12);
  }
  sound /= sound.sum();
  const double unit = sound.dot(sizes.cwiseMin(10 * quantile(sizes, counted, 0.5)));
  double negatives = 0, wide = 0;
  for (Index i = 0; i < rows; ++i)
    negatives += sound[i] * (y[i] < 0),
        wide += sound[i] * (std::abs(y[i] / unit - 1) > kNarrowRange);
  if (!(unit > 1e-300) || wide < 0.05 || (negatives > kMostNegatives && !request.family))
    return best;

  // Each link is fitted to its own root of the targets, and all are measured on the square root.
  double least = kInfinity;
  for (const int power : {1, 2, 4}) {
    const Link link{power, unit};
    Sample roots{pilot.sample.inputs, Matrix(rows, 1), pilot.sample.weights, 1, {}};
    for (Index i = 0; i < rows; ++i)
      roots.targets(i, 0) = root_of(std::clamp(y[i] / unit, -1e6, 1e6), power);
    Prior prior = first.prior;
    const EvidenceFit fit =
        fit_by_evidence({design, roots.targets, first.weights, true, 1}, first.weights, prior);
    double error = 1e-300, squares = 0, spread = 0, level = 0;
    for (Index i = 0; i < rows; ++i) {
      const double score = std::max(fit.left_out.levels[i], 0.0);
      const double root = power == 1 ? std::sqrt(score) : power == 2 ? score : score * score;
      error += sound[i] * std::min(std::abs(root - root_of(y[i] / unit, 2)), 2.0);
      squares += sound[i] * std::min(std::abs(root * root - y[i] / unit), 5.0);
      spread += sound[i] * std::log(0.02 + std::min(std::abs(fit.left_out.values(i, 0)), 5.0) *
                                               power * std::pow(std::max(score, 0.3), power - 1));
    }
    if (getenv("VL"))
      printf("L %d %.4f %.4f %.4f %.3f\n", power, std::log(error), std::log(squares), spread,
             level),
          fflush(stdout);
    double cost = std::log(error) + (power > 1) * kLeastLinkGain / rows +
                  (power == 2   ? kHandicap2
                   : power == 4 ? kHandicap4
                                : 0);
    if (kForce) cost = power != kForce;
    if (cost >= least) continue;
    least = cost;
    if (power > 1) best = {link, noise_of(fit)};
  }
  return best;
}

}  // namespace

Network survey_network(Network bare, Index width, Random& random) {
  bare.activation = Activation::relu;
  bare.direct = bare.inputs() <= kMostSurveyedLinks;
  bare.layers = draw_layers(random, bare.inputs(), {width}, {}, 1);
  return bare;
}

std::vector<Survey> survey_outputs(const TrainingRows& rows, const FitOptions& request,
                                   const Network& network, Index count, Random& random) {
  const Sample few = subsample(rows.sample, spread_rows(rows.sample.rows(), count, random));
  const Index outputs = few.targets.cols();
  std::vector<Survey> surveys(outputs);
  rows.runtime.run(
      rows.runtime.threads_for(outputs, 1e5 * few.targets.size()), outputs, [&](Index k, int) {
        surveys[k] = survey_output(
            {few.inputs, few.targets.col(k), few.weights, few.weight_factor, {}}, request, network);
      });
  return surveys;
}

}  // namespace robustelm

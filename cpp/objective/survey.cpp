#include "objective/survey.hpp"

#include "data/selection.hpp"
#include "errors/values.hpp"
#include "errors/working.hpp"
#include "pilot/pilot.hpp"
#include "pilot/robust_line.hpp"

namespace robustelm {
namespace {

constexpr Index kMostSurveyedLinks = 128;
// A few wrong signs may be believed by the first fit.
constexpr double kMostNegatives = 0.05;
// Over a range this narrow beside the targets' size, a root is as good as a straight line.
constexpr double kNarrowRange = 0.15;
// The square root is seldom far from the best. The fourth turns an error in the score into a
// greater one in y, but also draws wrong targets in, so it is favoured where there are many.
struct Candidate {
  int power;
  double handicap, favour_per_error;
};
constexpr Candidate kLinks[] = {{1, 0, 0}, {2, -0.02, 0.5}, {4, 0.03, 1}};
// The last parts 0 from all other values by a wide gap, and would learn little else of many.
constexpr double kMostZerosForLast = 0.25;
// In rows' worth of log-likelihood: what any root must gain.
constexpr double kLeastLinkGain = 3;
// In median misses: the scale of Cauchy's weights.
constexpr double kCauchyScale = 2.5;

double noise_of(const EvidenceFit& fit, const Vector& weights) {
  return std::max(quantile(fit.left_out.values.col(0).cwiseAbs(), weights.cwiseMax(1e-12), 0.7),
                  1e-4);
}

struct Trial {
  double cost, noise;
};

// A robust fit to this root of the targets. Every link is measured on the square root.
Trial try_link(const Pilot& pilot, const Design& design, const MixtureFit& first,
               const Link& link) {
  const Index rows = design.rows();
  const Matrix& y = pilot.sample.targets;
  Matrix roots(rows, 1);
  for (Index i = 0; i < rows; ++i)
    roots(i, 0) = root_of(std::clamp(y(i, 0) / link.unit, -1e6, 1e6), link.power);
  Prior prior = first.prior;
  Vector weights = first.weights;
  const auto fit = [&] {
    return fit_by_evidence({design, roots, weights, true, 1}, weights, prior);
  };
  const Vector misses = fit().left_out.values.col(0).cwiseAbs();
  const double scale = kCauchyScale * quantile(misses, {}, 0.5) + 1e-6;
  for (Index i = 0; i < rows; ++i) {
    if (weights[i] > 0)
      weights[i] = pilot.sample.weights[i] / (1 + errors::square(misses[i] / scale));
  }
  const EvidenceFit found = fit();
  double cost = 0;
  for (Index i = 0; i < rows; ++i) {
    const double score = std::max(found.left_out.levels[i], 0.0);
    const double root = link.power == 1   ? std::sqrt(score)
                        : link.power == 2 ? score
                                          : score * score;
    const double miss = std::abs(root - root_of(y(i, 0) / link.unit, 2));
    cost += pilot.sample.weights[i] * std::log(0.02 + std::min(miss, 1e3)) / rows;
  }
  return {cost, noise_of(found, first.weights)};
}

// The links are tried side by side on `runtime`.
Survey survey_output(const Runtime& runtime, Sample sample, const FitOptions& request,
                     const Network& network) {
  const Runtime one_thread;  // its fits are small
  Pilot pilot(one_thread, std::move(sample), request.intercept, Precision::float64);
  const Design design = pilot.design(network);
  pilot.admit_predictable_targets(network);
  MixtureFit first = pilot.mixture();
  first.prior = Prior::uniform(design);
  first.begin(design);
  const Vector y = pilot.sample.targets.col(0);
  const TargetScale scale = pilot.frame.scale();
  Survey best{{}, scale.unit * noise_of(first.last, first.weights)};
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
  const double zeros = 1.0 * std::count(y.begin(), y.end(), 0.0) / rows;
  double negatives = 0, wide = 0;
  for (Index i = 0; i < rows; ++i)
    negatives += sound[i] * (y[i] < 0),
        wide += sound[i] * (std::abs(y[i] / unit - 1) > kNarrowRange);
  if (!(unit > 1e-300) || wide < 0.05 || (negatives > kMostNegatives && !request.family))
    return best;

  constexpr Index kTried = std::size(kLinks);
  Trial trials[kTried];
  runtime.run(runtime.threads_for(kTried, 1e4 * rows), kTried, [&](Index k, int) {
    trials[k] = try_link(pilot, pilot.design(network), first, {kLinks[k].power, unit});
  });
  const double wrong = first.noise().rejected_share() * rows / (rows + kFewRows);
  double least = trials[0].cost;
  for (Index k = 1; k < kTried - (zeros > kMostZerosForLast); ++k) {
    const double cost = trials[k].cost + kLeastLinkGain / rows + kLinks[k].handicap -
                        kLinks[k].favour_per_error * wrong;
    if (cost < least) least = cost, best = {{kLinks[k].power, unit}, trials[k].noise};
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
  const auto survey = [&](const Runtime& runtime, Index k) {
    Sample own{few.inputs, few.targets.col(k), few.weights, few.weight_factor, {}};
    surveys[k] = survey_output(runtime, std::move(own), request, network);
  };
  if (outputs == 1) {
    survey(rows.runtime, 0);
  } else {
    const int threads = rows.runtime.threads_for(outputs, 1e5 * few.targets.size());
    rows.runtime.run(threads, outputs, [&](Index k, int) { survey(Runtime(), k); });
  }
  return surveys;
}

}  // namespace robustelm

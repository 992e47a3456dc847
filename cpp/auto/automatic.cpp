#include "auto/automatic.hpp"

#include "auto/layer_search.hpp"
#include "auto/robust_line.hpp"
#include "data/guarded_scaling.hpp"

namespace robustelm {
namespace {

// With more inputs, direct links cost far more than the layer does, and make a sparse X dense.
constexpr Index kMostDirectInputs = 1024, kMostSparseDirectInputs = 256;
constexpr double kTrialScales[] = {1, 0.4, 2.5};
constexpr int kStepsOnAllRows = 1;

Search keep_network(Pilot& pilot, Network network) {
  pilot.admit_predictable_targets(network);
  MixtureFit mixture = pilot.fit_robustly(network);
  return {std::move(network), std::move(mixture)};
}

// For layers that can't be steered, only the scale is left to choose.
Search choose_scale(Pilot& pilot, Network network, Hidden hidden, Random& random) {
  const auto draw = [&, start = random](double scale) {
    Random same = start;
    network.layers = draw_layers(same, network.inputs(), hidden.widths, hidden.init, scale);
    return network;
  };
  Search best = keep_network(pilot, draw(hidden.scale.value_or(kTrialScales[0])));
  for (std::size_t trial = 1; !hidden.scale && trial < std::size(kTrialScales); ++trial) {
    MixtureFit mixture = pilot.fit_robustly(draw(kTrialScales[trial]));
    if (mixture.objective.back() < best.mixture.objective.back()) {
      best = {network, std::move(mixture)};
    }
  }
  return best;
}

Search choose_network(Pilot& pilot, const Inputs& inputs, const Vector& weights, Hidden hidden,
                      Random& random) {
  const bool steered = !hidden.init && hidden.widths.size() <= 1;
  const std::optional<Index> width =
      hidden.widths.empty() ? std::nullopt : std::optional(hidden.widths[0]);
  if (!width) hidden.widths = {automatic_width(pilot.sample)};
  Network network;
  network.scaling = hidden.scaling ? learn_scaling(pilot.runtime, *hidden.scaling, inputs, weights)
                                   : learn_guarded_scaling(pilot.runtime, pilot.sample);
  network.activation = hidden.activation.value_or(steered ? Activation::relu : Activation::tanh);
  network.direct = hidden.direct.value_or(
      inputs.columns <= (inputs.row_starts ? kMostSparseDirectInputs : kMostDirectInputs));
  if (!steered) return choose_scale(pilot, std::move(network), hidden, random);
  return search_layer(pilot, std::move(network), width, hidden.scale.value_or(1), random);
}

// `weight_factor` turns the caller's weights into the mixture's.
AutomaticFit conclude(Search& choice, const MixtureFit& mixture, const TargetScale& scale,
                      double weight_factor) {
  AutomaticFit result;
  result.network = std::move(choice.network);
  result.coef = scale.restore(mixture.last.fit.coef);
  result.residuals = (mixture.last.fit.fitted * -scale.unit).rowwise() - scale.centre.transpose();
  result.penalties = mixture.last.penalties / (weight_factor * mixture.used_factor());
  result.trust = mixture.used_trust();
  const NoiseFit noise = mixture.noise().sharpened(mixture.last.left_out);
  result.beliefs = noise.beliefs();
  result.objective = Eigen::Map<const Vector>(mixture.objective.data(), mixture.objective.size());
  result.noise = noise.calibrated(mixture.last.left_out, choice.optimism).restored(scale);
  result.rejected_share = mixture.noise().rejected_share();
  result.posterior = mixture.last.posterior;
  return result;
}

}  // namespace

AutomaticFit fit_automatically(const Runtime& runtime, const Inputs& inputs,
                               const Eigen::Ref<const Matrix>& targets, const Vector& weights,
                               const std::optional<Hidden>& hidden, bool intercept,
                               Precision precision, Random& random) {
  Pilot pilot(runtime, draw_sample(runtime, inputs, targets, weights, random), intercept,
              precision);
  const Sample& sample = pilot.sample;
  Search choice = hidden ? choose_network(pilot, inputs, weights, *hidden, random)
                         : keep_network(pilot, Network::identity(inputs.columns));
  if (hidden && choice.network.direct && sample.rows() < kFewRows) {
    prefer_line(pilot, choice.network, random, choice.mixture);
  }

  AutomaticFit result;
  if (sample.complete()) {
    result = conclude(choice, choice.mixture, pilot.frame.scale(), sample.weight_factor);
    result.residuals = result.residuals(sample.row_for, Eigen::all).eval();
    result.trust = result.trust(sample.row_for).eval();
    result.beliefs = result.beliefs(sample.row_for).eval();
  } else {
    const FramedTargets all_targets = pilot.frame.apply(targets);
    const Vector all_weights = weights * sample.weight_factor;
    const Design design(runtime, choice.network, inputs, precision);
    MixtureFit mixture(all_targets, all_weights, intercept, precision,
                       choice.mixture.noise().model());
    mixture.prior = choice.mixture.prior;
    mixture.start_from(design, choice.mixture.last.fit.coef);
    mixture.settle(design, kStepsOnAllRows);
    choice.optimism = 1 + (choice.optimism - 1) * sample.rows() / inputs.rows;
    result = conclude(choice, mixture, pilot.frame.scale(), sample.weight_factor);
  }
  result.residuals += targets;
  return result;
}

}  // namespace robustelm

#include "auto/layer_search.hpp"

#include <cmath>

#include "auto/forward_selection.hpp"
#include "auto/node_sampler.hpp"
#include "auto/robust_line.hpp"
#include "data/bulk.hpp"

namespace robustelm {
namespace {

// A round that gains less log-likelihood than this, for each row squared, is the last but one.
constexpr double kLeastGain = 1e-6;

// What is wanted beyond this width is drawn without choice.
constexpr Index kMostChosenWidth = 800;
// Nodes beyond this many for each degree of freedom in use would only cost time.
constexpr double kNodesPerFreedom = 2.5;
// A node that gains less than this share of what chance would offer isn't worth choosing.
constexpr double kLeastShareOfChance = 0.4;
constexpr Index kLeastCandidates = 100;
constexpr double kTrialScales[] = {1, 0.4, 2.5};
// Measured: new rows' errors exceed the leave-one-out ones by this times freedom / rows.
constexpr double kOptimismOfChoosing = 1.2, kOptimismOfSteering = 1.5;

// The direct links are one more group of features, beside the kinds of nodes.
constexpr Index kDirectGroup = kNodeKinds;
// A group whose variance has collapsed would never recover it, so each round restores this much.
constexpr double kFreshVariance = 1, kFirstDirectVariance = 0.3;

class LayerSearch {
 public:
  LayerSearch(Pilot& pilot, Network network, const AutoOptions& options, Index width, double gain,
              Random& random)
      : pilot_(pilot),
        options_(options),
        network_(std::move(network)),
        mixture_(pilot.mixture()),
        sampler_(pilot.sample, network_.scaling, gain, random),
        nodes_(draw(width)) {
    network_.layers = {nodes_.layer};
    pilot.admit_predictable_targets(network_);
    mixture_ = pilot.mixture();
    mixture_.prior.variances = Vector::Constant(kNodeKinds + 1, kFreshVariance);
    mixture_.prior.variances[kDirectGroup] = kFirstDirectVariance;
    mixture_.begin(adopt(nodes_));
  }

  // Keeps the more useful half of the layer, adds nodes up to `width`, and fits again.
  void renew(Index width, bool choose, int steps) {
    sampler_.steer(network_, mixture_.last.fit.coef, mixture_.row_weights());
    sampler_.screen(mixture_.last.left_out.values, mixture_.row_weights());
    std::vector<Index> order = ascending_order(-mixture_.last.relevance.head(nodes_.size()));
    order.resize(std::min(nodes_.size(), width) / 2);
    const Nodes kept = nodes_.take(order);
    const Index places = width - kept.size();
    const Nodes added = choose ? best_candidates(kept, places) : draw(places);
    mixture_.prior.variances = mixture_.prior.variances.cwiseMax(kFreshVariance);
    mixture_.settle(adopt(added.joined(kept)), steps);
  }

  double freedom() const { return mixture_.last.freedom.sum(); }
  // Minus the log-likelihood, for each row.
  double cost() const { return mixture_.objective.back() / pilot_.sample.rows(); }

  Search result(double optimism_per_freedom) const {
    const double optimism = 1 + optimism_per_freedom * freedom() / mixture_.row_weights().sum();
    return {network_, mixture_, optimism};
  }

 private:
  Nodes draw(Index count) {
    // Half of the nodes go to the kinds that have used the most degrees of freedom.
    Vector shares = Vector::Ones(kNodeKinds);
    if (const Vector& freedom = mixture_.last.freedom; freedom.size() > 0) {
      shares = freedom.head(kNodeKinds).array() + freedom.head(kNodeKinds).mean() + 1e-9;
    }
    return sampler_.draw(pilot_.runtime, count, shares, mixture_.row_weights());
  }

  Nodes best_candidates(const Nodes& kept, Index places) {
    const Nodes candidates =
        draw(std::max<Index>(options_.candidates_per_place * places, kLeastCandidates));
    const Design design = install(candidates.joined(kept));
    return candidates.take(select_forward(mixture_.problem(design), mixture_.row_weights(),
                                          mixture_.prior.penalties(), candidates.size(), places,
                                          kLeastShareOfChance * chance_gain(candidates.size())));
  }

  // What the best of that many candidates would gain on noise alone.
  double chance_gain(Index candidates) const {
    const Vector weights = mixture_.row_weights();
    const Matrix& errors = mixture_.last.left_out.values;
    const double noise =
        weights.cwiseAbs2().dot(errors.rowwise().squaredNorm()) / (weights.sum() * errors.cols());
    return noise * (2 * std::log(candidates) + errors.cols() - 1);
  }

  Design adopt(Nodes nodes) {
    nodes_ = std::move(nodes);
    kind_sizes_.setZero();
    for (const Index kind : nodes_.kinds) ++kind_sizes_[kind];
    return install(nodes_);
  }

  // Makes `nodes` the network's layer. A kind's variance is shared among its adopted nodes.
  Design install(const Nodes& nodes) {
    network_.layers = {nodes.layer};
    Prior& prior = mixture_.prior;
    prior.groups = nodes.kinds;
    prior.groups.resize(network_.features(), kDirectGroup);
    prior.shapes.resize(network_.features());
    prior.shapes.head(nodes.size()) = kind_sizes_(nodes.kinds).cwiseMax(1.0);
    if (network_.direct) {
      prior.shapes.tail(network_.inputs()) = sampler_.slope_variances().cwiseInverse();
    }
    return pilot_.design(network_);
  }

  const Pilot& pilot_;
  const AutoOptions& options_;
  Network network_;
  MixtureFit mixture_;
  NodeSampler sampler_;
  Nodes nodes_;
  Vector kind_sizes_ = Vector::Zero(kNodeKinds);
};

// Minus the log-likelihood that a new row will have.
double fair_cost(const Search& search) {
  const MixtureFit& mixture = search.mixture;
  return mixture.objective.back() / mixture.noise().beliefs().size() + std::log(search.optimism);
}

Search search_layer(Pilot& pilot, Network network, const Hidden& hidden, const AutoOptions& options,
                    Random& random) {
  const bool given = !hidden.widths.empty();
  const Index rows = pilot.sample.rows(), widest = given ? hidden.widths[0] : options.widest;
  const Index first = std::min(widest, options.first_width),
              last = std::min(widest, kMostChosenWidth);
  const bool choose = options.candidates_per_place > 1;
  const int rounds = options.rounds;
  LayerSearch search(pilot, std::move(network), options, first, hidden.scale.value_or(1), random);
  const auto useful_width = [&](int round) {
    const double progress = static_cast<double>(round) / (rounds - 1);
    const double planned = first + (last - first) * progress * progress;
    return std::max(first,
                    static_cast<Index>(std::min(planned, kNodesPerFreedom * search.freedom())));
  };

  const Search unchosen = search.result(0);
  int round = 1;
  for (bool gaining = true; gaining && round + 1 < rounds; ++round) {
    const double before = search.cost();
    search.renew(useful_width(round), choose, options.steps_per_round);
    gaining = round < 2 || before - search.cost() >= kLeastGain * rows;
  }
  search.renew(given ? last : useful_width(round), choose, options.last_steps);
  if (widest > last) search.renew(widest, false, 2);
  Search chosen = search.result(choose ? kOptimismOfChoosing : kOptimismOfSteering);
  // Where there is little to learn, all that choosing has gained is noise that it fitted.
  return given || fair_cost(chosen) < fair_cost(unchosen) ? chosen : unchosen;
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

}  // namespace

Search keep_network(Pilot& pilot, Network network) {
  pilot.admit_predictable_targets(network);
  MixtureFit mixture = pilot.fit_robustly(network);
  return {std::move(network), std::move(mixture)};
}

Search choose_layers(Pilot& pilot, Network network, Hidden hidden, const AutoOptions& options,
                     Random& random) {
  const bool steered = !hidden.init && hidden.widths.size() <= 1;
  if (!steered && hidden.widths.empty()) hidden.widths = {options.widest};
  network.activation = hidden.activation.value_or(steered ? Activation::relu : Activation::tanh);
  Search search = steered ? search_layer(pilot, std::move(network), hidden, options, random)
                          : choose_scale(pilot, std::move(network), hidden, random);
  if (search.network.direct && pilot.sample.rows() < kFewRows) {
    prefer_line(pilot, search.network, random, search.mixture);
  }
  return search;
}

}  // namespace robustelm

#include "smooth/layer_search.hpp"

#include <cmath>

#include "data/bulk.hpp"
#include "smooth/forward_selection.hpp"
#include "smooth/node_sampler.hpp"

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
// The direct links are one more group of features, beside the kinds of nodes.
constexpr Index kDirectGroup = kNodeKinds;
constexpr double kFirstDirectVariance = 0.3;
// Of a plain layer: its scale, and the factor on its prior's variance.
constexpr double kPlainScale = 2, kPlainVariance = 10;

// What every search of one fit shares.
struct Job {
  const TrainingRows& rows;
  const FitOptions& request;
  Objective& objective;
  const SearchOptions& options;
  Random& random;

  Design design(const Network& network) const {
    return {rows.runtime, network, rows.sample.view(), objective.precision};
  }
  std::unique_ptr<RobustRidge> ridge(const Network& network, bool plain = false) const {
    std::unique_ptr<RobustRidge> ridge = objective.on_sample(network, plain);
    ridge->blocks = rows.blocks_of(rows.sampled);
    return ridge;
  }
};

class LayerSearch {
 public:
  LayerSearch(const Job& job, Network network, Index width)
      : job_(job),
        options_(job.options),
        network_(std::move(network)),
        sampler_(job.rows.sample, network_.scaling, job.request.hidden->scale.value_or(1),
                 job.random),
        nodes_(sampler_.draw(job.rows.runtime, width, Vector::Ones(kNodeKinds),
                             job.rows.sample.weights)) {
    network_.layers = {nodes_.layer};
    ridge_ = job.ridge(network_);
    ridge_->prior.variances = Vector::Constant(kNodeKinds + 1, options_.node_variance);
    ridge_->prior.variances[kDirectGroup] = kFirstDirectVariance;
    ridge_->begin(adopt(nodes_));
  }

  // Keeps the more useful half of the layer, adds nodes up to `width`, and fits again.
  void renew(Index width, bool choose, int steps) {
    sampler_.steer(job_.rows.runtime, network_, ridge_->last.fit.coef, ridge_->weights);
    sampler_.screen(ridge_->last.left_out.values, ridge_->weights);
    std::vector<Index> order = ascending_order(-ridge_->last.relevance.head(nodes_.size()));
    order.resize(std::min(nodes_.size(), width) / 2);
    const Nodes kept = nodes_.take(order);
    const Index places = width - kept.size();
    const Nodes added = choose ? best_candidates(kept, places) : draw(places);
    // A group whose variance has collapsed would never recover it.
    ridge_->prior.variances = ridge_->prior.variances.cwiseMax(options_.node_variance);
    ridge_->settle(adopt(added.joined(kept)), steps);
  }

  double freedom() const { return ridge_->last.freedom.sum(); }
  // Minus the log-likelihood, for each row.
  double cost() const { return ridge_->costs.back() / job_.rows.sample.rows(); }

  Search result(double optimism_per_freedom) const {
    const double optimism = 1 + optimism_per_freedom * freedom() / ridge_->sound_rows();
    return {network_, ridge_->clone(), optimism};
  }

 private:
  Nodes draw(Index count) {
    // Half of the nodes go to the kinds that have used the most degrees of freedom.
    const Vector freedom = ridge_->last.freedom.head(kNodeKinds);
    const Vector shares = freedom.array() + freedom.mean() + 1e-9;
    return sampler_.draw(job_.rows.runtime, count, shares, ridge_->weights);
  }

  Nodes best_candidates(const Nodes& kept, Index places) {
    const Nodes candidates =
        draw(std::max<Index>(options_.candidates_per_place * places, kLeastCandidates));
    install(candidates.joined(kept));
    // Half of a large sample chooses as well, and leaves the other half's scores more honest.
    const Index rows = job_.rows.sample.rows();
    const std::vector<Index> choosers =
        spread_rows(rows, std::max(rows / 2, kLargeSample), job_.random);
    const Design design(job_.rows.runtime, network_,
                        RowSelection(job_.rows.sample.view(), choosers).view(),
                        job_.objective.precision);
    const Matrix targets = ridge_->targets(choosers, Eigen::indexing::all);
    const Vector weights = ridge_->weights(choosers);
    if (!(weights.maxCoeff() > 0)) return draw(places);
    const Problem problem{design, targets, weights, ridge_->has_intercept(), 1};
    return candidates.take(select_forward(problem, weights, ridge_->prior.penalties(),
                                          candidates.size(), places,
                                          kLeastShareOfChance * chance_gain(candidates.size())));
  }

  // What the best of that many candidates would gain on noise alone.
  double chance_gain(Index candidates) const {
    const Vector& weights = ridge_->weights;
    const Matrix& errors = ridge_->last.left_out.values;
    const double noise =
        weights.cwiseAbs2().dot(errors.rowwise().squaredNorm()) / (weights.sum() * errors.cols());
    return noise * (2 * std::log(candidates) + errors.cols() - 1);
  }

  Design adopt(Nodes nodes) {
    nodes_ = std::move(nodes);
    kind_sizes_.setZero();
    for (const Index kind : nodes_.kinds) ++kind_sizes_[kind];
    install(nodes_);
    return job_.design(network_);
  }

  // Makes `nodes` the network's layer. A kind's variance is shared among its adopted nodes.
  void install(const Nodes& nodes) {
    network_.layers = {nodes.layer};
    Prior& prior = ridge_->prior;
    prior.groups = nodes.kinds;
    prior.groups.resize(network_.features(), kDirectGroup);
    prior.shapes.resize(network_.features());
    prior.shapes.head(nodes.size()) = kind_sizes_(nodes.kinds).cwiseMax(1.0);
    if (network_.direct) {
      prior.shapes.tail(network_.inputs()) = sampler_.slope_variances().cwiseInverse();
    }
  }

  const Job& job_;
  const SearchOptions& options_;
  Network network_;
  std::unique_ptr<RobustRidge> ridge_;
  NodeSampler sampler_;
  Nodes nodes_;
  Vector kind_sizes_ = Vector::Zero(kNodeKinds);
};

// By the log-likelihood that a new row will have.
Search better_of(Search usual, Search other) {
  const auto cost = [](const Search& search) {
    return search.ridge->costs.back() / search.ridge->weights.size() + std::log(search.optimism);
  };
  return std::move(cost(other) < cost(usual) ? other : usual);
}

Search search_layer(const Job& job, Network network) {
  const SearchOptions& options = job.options;
  const std::vector<Index>& widths = job.request.hidden->widths;
  const bool given = !widths.empty();
  const Index rows = job.rows.sample.rows(), widest = given ? widths[0] : options.widest;
  const Index first = std::min(widest, options.first_width),
              last = std::min(widest, kMostChosenWidth);
  const bool choose = options.candidates_per_place > 1;
  const int rounds = options.rounds;
  LayerSearch search(job, std::move(network), first);
  const auto useful_width = [&](int round) {
    const double progress = static_cast<double>(round) / (rounds - 1);
    const double planned = first + (last - first) * progress * progress;
    return std::max(first,
                    static_cast<Index>(std::min(planned, kNodesPerFreedom * search.freedom())));
  };

  Search unchosen = search.result(0);
  int round = 1;
  for (bool gaining = true; gaining && round + 1 < rounds; ++round) {
    const double before = search.cost();
    search.renew(useful_width(round), choose, options.steps_per_round);
    gaining = round < 2 || before - search.cost() >= kLeastGain * rows;
  }
  search.renew(given ? last : useful_width(round), choose, options.last_steps);
  if (widest > last) search.renew(widest, false, 2);
  Search chosen = search.result(options.optimism);
  if (given) return chosen;
  // Where there is little to learn, all that choosing has gained is noise that it fitted.
  return better_of(std::move(unchosen), std::move(chosen));
}

Search keep_network(const Job& job, Network network) {
  std::unique_ptr<RobustRidge> ridge = job.ridge(network);
  ridge->fit_given(network, job.design(network));
  return {std::move(network), std::move(ridge)};
}

// For layers that can't be steered, only the scale is left to choose.
Search choose_scale(const Job& job, Network network) {
  const Hidden& hidden = *job.request.hidden;
  const auto widths = hidden.widths.empty() ? std::vector{job.options.widest} : hidden.widths;
  const auto trial = [&](double scale) {
    Random same = job.random;
    network.layers = draw_layers(same, network.inputs(), widths, hidden.init, scale);
    return keep_network(job, network);
  };
  Search best = trial(hidden.scale.value_or(kTrialScales[0]));
  for (std::size_t k = 1; !hidden.scale && k < std::size(kTrialScales); ++k) {
    best = better_of(std::move(best), trial(kTrialScales[k]));
  }
  return best;
}

// Where many inputs each say a little, as pixels do, many random nodes beat a few chosen ones.
// Inputs are scaled by their range, since standardising stretches those that are nearly always 0.
Search plain_layer(const Job& job, Network network) {
  const Hidden& hidden = *job.request.hidden;
  const Sample& sample = job.rows.sample;
  if (!hidden.scaling) {
    network.scaling =
        learn_scaling(job.rows.runtime, ScalingKind::minmax, sample.view(), sample.weights);
    network.scaling.factor.tail(job.request.levels.size()).setZero();
  }
  const auto widths = hidden.widths.empty() ? std::vector{job.options.plain_width} : hidden.widths;
  network.layers =
      draw_layers(job.random, network.inputs(), widths, {}, hidden.scale.value_or(kPlainScale));
  std::unique_ptr<RobustRidge> ridge = job.ridge(network, true);
  const Design design = job.design(network);
  ridge->prior = Prior::uniform(design);
  ridge->prior.variances *= kPlainVariance;
  ridge->settle(design, 2);
  return {std::move(network), std::move(ridge)};
}

}  // namespace

Search choose_layers(const TrainingRows& rows, const FitOptions& request, Objective& objective,
                     Network network, const SearchOptions& options, Random& random) {
  const Job job{rows, request, objective, options, random};
  if (!request.hidden) return keep_network(job, std::move(network));
  const Hidden& hidden = *request.hidden;
  const bool steered = !hidden.init && hidden.widths.size() <= 1;
  network.activation = hidden.activation.value_or(steered ? Activation::relu : Activation::tanh);
  if (!steered) return choose_scale(job, std::move(network));
  Search search = search_layer(job, network);
  if (options.plain_width == 0) return search;
  return better_of(std::move(search), plain_layer(job, std::move(network)));
}

}  // namespace robustelm

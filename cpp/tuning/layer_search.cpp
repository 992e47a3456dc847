#include "tuning/layer_search.hpp"

#include <cmath>

#include "tuning/bulk.hpp"
#include "tuning/forward_selection.hpp"
#include "tuning/node_sampler.hpp"
#include "tuning/knob.hpp"

namespace robustelm {
namespace {

// More rounds always help on many rows, but cost more there. On few they fit the noise.
constexpr int kFewestRounds = 3, kRoundsOnManyRows = 7, kMostRounds = 12;
constexpr Index kRowRounds = 30000;
constexpr int kFirstSteps = 4, kStepsPerRound = 2;
// The layer grows from the first width to the last; what is wanted beyond is drawn without choice.
constexpr Index kFirstWidth = 160, kMostChosenWidth = 800;
constexpr Index kCandidatesPerPlace = 3, kLeastCandidates = 100;
// With fewer rows, choosing among candidates fits more noise than signal.
constexpr Index kLeastRowsToChoose = 150;
// Measured: new rows' errors exceed the leave-one-out ones by this times freedom / rows.
constexpr double kOptimismOfChoosing = 1.2, kOptimismOfSteering = 1.5;
// The direct links are one more group of features, which starts with more variance than a family.
constexpr Index kDirectGroup = kFamilyCount;
constexpr double kFirstFamilyVariance = 0.2;

class LayerSearch {
 public:
  LayerSearch(Pilot& pilot, Network network, Index width, double gain, Random& random)
      : pilot_(pilot),
        network_(std::move(network)),
        mixture_(pilot.mixture()),
        sampler_(pilot.sample, network_.scaling, gain, random),
        nodes_(draw(width)) {
    network_.layers = {nodes_.layer};
    pilot.admit_predictable_targets(network_);
    mixture_ = pilot.mixture();
    mixture_.prior.variances = Vector::Constant(kFamilyCount + 1, knob("v0", kFirstFamilyVariance));
    mixture_.prior.variances[kDirectGroup] = knob("d0", 1);
    fit(nodes_, knob("s0", kFirstSteps));
  }

  Nodes draw(Index count) {
    // Half of the nodes go to the families that have used the most degrees of freedom.
    Vector shares = Vector::Ones(kFamilyCount);
    if (const Vector& freedom = mixture_.last.freedom; freedom.size() > 0) {
      shares = freedom.head(kFamilyCount).array() + freedom.head(kFamilyCount).mean() + 1e-9;
    }
    return sampler_.draw(pilot_.runtime, count, shares, mixture_.row_weights());
  }

  // The more useful half of the layer, and new nodes up to `width`.
  Nodes renew(Index width, bool choose) {
    sampler_.steer(network_, mixture_.last.fit.coef, mixture_.row_weights());
    std::vector<Index> order = ascending_order(-mixture_.last.relevance.head(nodes_.size()));
    order.resize(nodes_.size() * knob("keep", .5));
    const Nodes kept = nodes_.take(order);
    const Index places = width - kept.size();
    if (!choose) return draw(places).joined(kept);

    const Nodes candidates = draw(std::max<Index>(knob("pool", kCandidatesPerPlace) * places, kLeastCandidates));
    const Design design = install(candidates.joined(kept));
    return candidates
        .take(select_forward(mixture_.problem(design), mixture_.row_weights(),
                             mixture_.prior.penalties(), candidates.size(), places))
        .joined(kept);
  }

  void fit(Nodes nodes, int steps) {
    nodes_ = std::move(nodes);
    family_sizes_.setZero();
    for (const Index family : nodes_.families) ++family_sizes_[family];
    mixture_.settle(install(nodes_), steps);
  }

  Search finish(double optimism_per_freedom) {
    const double freedom = mixture_.last.freedom.sum() / mixture_.row_weights().sum();
    return {std::move(network_), std::move(mixture_), 1 + optimism_per_freedom * freedom};
  }

 private:
  // Makes `nodes` the network's layer. A family's variance is shared among its nodes.
  Design install(const Nodes& nodes) {
    network_.layers = {nodes.layer};
    Prior& prior = mixture_.prior;
    prior.groups = nodes.families;
    prior.groups.resize(network_.features(), kDirectGroup);
    prior.shapes.resize(network_.features());
    prior.shapes.head(nodes.size()) = family_sizes_(nodes.families).cwiseMax(1.0);
    if (network_.direct) {
      prior.shapes.tail(network_.inputs()) = sampler_.slope_variances().cwiseInverse();
    }
    return pilot_.design(network_);
  }

  const Pilot& pilot_;
  Network network_;
  MixtureFit mixture_;
  NodeSampler sampler_;
  Nodes nodes_;
  Vector family_sizes_ = Vector::Zero(kFamilyCount);
};

}  // namespace

Index automatic_width(Index rows, const Sample& sample) {
  const double distinct = static_cast<double>(sample.complete() ? sample.rows() : rows);
  const double affordable = knob("wmax", 4.4) * std::sqrt(std::max<double>(sample.rows(), 8192));
  return std::max<Index>(knob("L", kFirstWidth), static_cast<Index>(std::min(6 * std::sqrt(distinct), affordable)));
}

Search search_layer(Pilot& pilot, Network network, Index width, double gain, Random& random) {
  const Index first = std::min<Index>(width, knob("L", kFirstWidth)), last = std::min(width, kMostChosenWidth);
  const bool choose = pilot.sample.rows() >= knob("nsel", kLeastRowsToChoose);
  LayerSearch search(pilot, std::move(network), first, gain, random);
  const int rounds = choose ? knob("rounds", std::clamp<int>(kRowRounds / pilot.sample.rows(), kRoundsOnManyRows, kMostRounds)) : knob("few", kFewestRounds);
  for (int round = 1; round < rounds; ++round) {
    const double progress = static_cast<double>(round) / (rounds - 1);
    const Index size = first + static_cast<Index>((last - first) * std::pow(progress, knob("grow", 2)));
    search.fit(search.renew(size, choose),
               round + 1 < rounds ? knob("steps", kStepsPerRound) : pilot.settling_steps());
  }
  if (width > last) search.fit(search.renew(width, false), kStepsPerRound);
  return search.finish(choose ? knob("opt", kOptimismOfChoosing) : knob("opt0", kOptimismOfSteering));
}

}  // namespace robustelm

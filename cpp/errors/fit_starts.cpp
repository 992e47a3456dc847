#include <optional>

#include "errors/fit.hpp"

namespace robustelm::errors {
namespace {

// Where the densest miss is sought, a majority of equal targets counts for this part of the others.
constexpr double kMajoritySay = 0.4;
// The wary start believes the rows within this many median misses of the densest miss.
constexpr double kWaryReach = 2;
// The share of errors that each starts from.
constexpr double kWaryShare = 0.3, kTrustingShare = 0.005;
constexpr int kStartSteps = 8;
// Shares of errors, apart from copies and placeholders.
constexpr double kFewErrors = 0.05, kManyErrors = 0.15;
// A flexible sound law can fit errors nearly as well as a law of errors can, so the likelihood
// alone can't choose. The wary fit is credited with the logarithms of three factors, each beyond
// what dropping a real tail gives: by how much more the inputs explain, by how much the misses
// shrink on the latent scale, and by how much they shrink in y, as far as the inputs explain any.
constexpr double kExplainingCredit = 0.1, kLittleExplained = 0.1;
constexpr double kLatentCredit = 0.2, kFreeLatentShrink = 0.5;
constexpr double kPlainCredit = 0.3, kFreePlainShrink = 0.75;
// Atoms that it drops without shrinking the misses at all cost this much a row.
constexpr double kVainPrice = 0.2, kLeastPlainShrink = 0.3;
// It earns no credit unless it believes this part of the rows that are no atom.
constexpr double kLeastKept = 0.1;
// It must gain this much for each row, and this much in all.
constexpr double kLeastWaryGain = 0.02, kLeastWaryRows = 4;
// If the misses have one smooth tail, it must gain this much without any credit.
constexpr double kLeastGainOnSmoothTail = 0.06;
// Of such a tail's halvings: the longest first, in usual misses, the least part that each has of
// the longest before it, and the most by which each may grow.
constexpr double kLongestHalving = 3.3, kLeastHalving = 0.65, kMostHalvingGrowth = 1.55;
// The other side reaches at most this many first halvings beyond its quartile.
constexpr double kMostOtherSide = 2;

Values wary_beliefs(const Axis& axis, const Targets& targets, const Forecasts& forecasts) {
  Values misses;
  for (Index i = 0; i < size_of(targets.y); ++i)
    misses.push_back((axis.scaled(targets.y[i]) - axis.scaled(forecasts[i].mean)) /
                     forecasts[i].widening);
  const auto is_majority = [&](double y) {
    return axis.majority >= 0 && axis.atom_at(y) == axis.majority;
  };
  const double tied = std::count_if(targets.y.begin(), targets.y.end(), is_majority);
  Values sorted;
  for (Index i = 0; i < size_of(misses); ++i) {
    if (!is_majority(targets.y[i]) || golden_turn(i) * tied < kMajoritySay * (misses.size() - tied))
      sorted.push_back(misses[i]);
  }
  std::sort(sorted.begin(), sorted.end());
  const Index half = size_of(sorted) / 2;
  double centre = 0, radius = kInfinity;
  for (Index k = 0; k + half < size_of(sorted); ++k) {
    const double low = sorted[k], high = sorted[k + half];
    if (high - low < 2 * radius) centre = (low + high) / 2, radius = (high - low) / 2;
  }
  Values beliefs;
  for (Index i = 0; i < size_of(misses); ++i) {
    const double far = (misses[i] - centre) / (kWaryReach * radius + axis.half_cell(0));
    const Index atom = axis.atom_at(targets.y[i]);
    const double doubt = atom < 0 || atom == axis.majority ? 0 : axis.isolations[atom];
    beliefs.push_back(std::abs(far) > 10 || !targets.tame[i]
                          ? 0
                          : (1 - 0.999 * doubt) / (1 + far * far * far * far));
  }
  return beliefs;
}

}  // namespace

Fit Fit::from_start(const Runtime& runtime, const Mixture& blank, const Targets& targets,
                    const Forecasts& forecasts, bool wary) {
  Fit fit(runtime, blank, targets, forecasts,
          wary ? wary_beliefs(blank.axis, targets, forecasts) : targets.tame,
          wary ? kWaryShare : kTrustingShare);
  fit.climb(kStartSteps);
  return fit;
}

// The mean distance of the believed targets from the centre of their level, on this fit's scale T.
// An atom below the floor has no place on that scale.
double Fit::latent_miss(Values beliefs) const {
  const Mixture& m = mixture_;
  Values gaps(rows());
  for (Index i = 0; i < rows(); ++i) {
    const Row& row = rows_[i];
    if (row.atom >= 0 && m.axis.scaled(targets_.y[i]) <= floor_) beliefs[i] = 0;
    gaps[i] = (row.low.of(m.latents) + row.high.of(m.latents)) / 2 - row.centre.of(m.latents);
  }
  return mean_miss(gaps, beliefs);
}

// People choose round values whatever the inputs say, and zeros may be real. So such atoms are
// believed here, and no fit gains by dropping one.
Values Fit::beliefs_with_atoms() const {
  Values believed = beliefs();
  for (Index i = 0; i < rows(); ++i) {
    const int atom = rows_[i].atom;
    if (atom >= 0 && (targets_.y[i] == 0 || mixture_.axis.isolations[atom] < 1)) believed[i] = 1;
  }
  return believed;
}

// Noise like a waiting time has an edge on one side. On the other, each halving of the rows beyond
// the median takes about the same distance, so any cut would shrink the misses and earn credit.
// Errors break that pace: they leave a shelf, a cliff or a second tail.
bool Fit::has_one_smooth_tail() const {
  Values misses;
  for (Index i = 0; i < rows(); ++i) {
    misses.push_back((mixture_.axis.scaled(targets_.y[i]) - rows_[i].expected) /
                     mixture_.usual_miss(rows_[i]));
  }
  const std::vector<Index> order = order_of(misses);
  const auto is_smooth = [&](bool upward) {
    const auto stretch = [&](double beyond, double fewer) {
      const auto at = [&](double share) {
        return quantile_of(misses, targets_.counts, order, upward ? 1 - share : share);
      };
      return std::abs(at(fewer) - at(beyond));
    };
    const double first = stretch(0.5, 0.25);
    if (first > kLongestHalving || stretch(0.99, 0.75) > kMostOtherSide * first) return false;
    double longest = first, most = first;
    for (const double halving :
         {stretch(0.25, 0.125), stretch(0.125, 0.0625), stretch(0.0625, 0.0625 / 4) / 2}) {
      if (halving <= kLeastHalving * longest || halving > (most *= kMostHalvingGrowth))
        return false;
      longest = std::max(longest, halving);
    }
    return true;
  };
  return is_smooth(true) || is_smooth(false);
}

bool Fit::is_better_than(const Fit& trusting) const {
  if (trusting.is_lopsided_ && objective() < trusting.objective() + kLeastGainOnSmoothTail)
    return false;
  const Misses own = misses_among(beliefs_with_atoms()),
               other = trusting.misses_among(trusting.beliefs_with_atoms());
  const double share = own.explained();
  const double explains =
      std::log((share + kLittleExplained) / (other.explained() + kLittleExplained));
  const double latent =
      std::log(trusting.latent_miss(trusting.beliefs()) / trusting.latent_miss(beliefs()));
  const double plain = std::log(other.from_expected / own.from_expected);
  const double credit = kExplainingCredit * explains +
                        kLatentCredit * std::max(latent - kFreeLatentShrink, 0.0) +
                        kPlainCredit * share * std::max(plain - kFreePlainShrink, 0.0);
  const auto placeholders = [](const Mixture& m) {
    return std::accumulate(m.weights.begin() + kPlaceholders, m.weights.end(), 0.0);
  };
  const double in_vain = std::max(placeholders(mixture_) - placeholders(trusting.mixture_), 0.0) *
                         (1 - ramp(plain, 0, kLeastPlainShrink));
  const bool keeps = sum_of(amounts_) >= kLeastKept * sum_of(trusting.amounts_);
  return objective() + keeps * credit - kVainPrice * in_vain >
         trusting.objective() + kLeastWaryGain + kLeastWaryRows / total_;
}

Fit Fit::best_of_starts(const Runtime& runtime, const Mixture& blank, const Targets& targets,
                        const Forecasts& forecasts) {
  if (blank.expected_share == 0) return from_start(runtime, blank, targets, forecasts, false);
  const Runtime one_thread;
  std::optional<Fit> fits[2];
  runtime.run(runtime.threads_for(2, 1e5 * targets.y.size()), 2, [&](Index wary, int) {
    fits[wary] = from_start(one_thread, blank, targets, forecasts, wary);
  });
  if (fits[1]->has_one_smooth_tail()) {
    fits[0]->is_lopsided_ = true;
    fits[0]->climb(kStartSteps);
  }
  // A caller who expects many errors has made the choice.
  Fit& best = *fits[blank.expected_share >= kManyErrors || fits[1]->is_better_than(*fits[0])];
  best.runtime_ = &runtime;
  const Values& weights = best.mixture_.weights;
  best.dirtiness_ = ramp(std::accumulate(weights.begin(), weights.begin() + kCopied, 0.0),
                         kFewErrors, kManyErrors);
  best.evaluate(false);
  return std::move(best);
}

}  // namespace robustelm::errors

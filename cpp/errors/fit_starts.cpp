#include "errors/fit.hpp"

namespace robustelm::errors {
namespace {

// Where the densest miss is sought, a majority of equal targets counts for this part of the others.
constexpr double kMajoritySay = 0.4;
// It earns no credit unless it believes this part of the rows that are no atom.
TUNE(kLeastKept, 0.3);
// The wary start believes the rows within this many median misses of the densest miss.
TUNE(kWaryReach, 2);
TUNE(kWaryShare, 0.3);
TUNE(kTrustingShare, 0.005);
TUNE(kStartSteps, 4);
// A flexible sound law can fit errors nearly as well as a law of errors can. So a fit is credited
// with this much of the logarithm of the factor by which it shrinks the misses, beyond the first.
TUNE(kShrinkCredit, 0.2);
TUNE(kFreeShrink, 0.3);
TUNE(kLeastWaryGain, 0.002);
TUNE(kWaryShareGain, 0.02);
TUNE(kLeastWaryRows, 4);
// With more errors than this, a fit is already a wary one.
constexpr double kManyErrors = 0.1;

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
  fit.see(forecasts);
  fit.climb(kStartSteps);
  return fit;
}

// The mean distance of the believed targets from the centre of their level, on this fit's scale T.
// An atom below the floor has no place on that scale.
double Fit::latent_miss(Values beliefs) const {
  const Mixture& m = mixture_;
  Values gaps(rows()), centres(levels()), counts(levels(), 1e-9);
  for (Index i = 0; i < rows(); ++i) {
    const Row& row = rows_[i];
    if (row.atom >= 0 && m.axis.scaled(targets_.y[i]) <= floor_) beliefs[i] = 0;
    gaps[i] = (row.low.of(m.latents) + row.high.of(m.latents)) / 2 - row.centre.of(m.latents);
    row.level.add(targets_.counts[i] * beliefs[i] * gaps[i], centres.data());
    row.level.add(targets_.counts[i] * beliefs[i], counts.data());
  }
  for (Index k = 0; k < levels(); ++k) centres[k] /= counts[k];
  double sum = 1e-300;
  for (Index i = 0; i < rows(); ++i)
    sum += targets_.counts[i] * beliefs[i] * std::abs(gaps[i] - rows_[i].level.of(centres));
  return sum / sum_of(counts);
}

bool Fit::is_better_than(const Fit& trusting) const {
  const bool keeps = sum_of(amounts_) >= kLeastKept * sum_of(trusting.amounts_);
  const double shrink = keeps * std::max(std::log(trusting.latent_miss(trusting.beliefs()) /
                                                  trusting.latent_miss(beliefs())) -
                                             kFreeShrink,
                                         0.0);
#ifdef DEV
  if (getenv("V"))
    for (const Fit* f : {&trusting, this}) {
      const auto& m = f->mixture_;
      double s[6] = {};
      for (Index j = 0; j < kComponents; ++j)
        s[j >= kPlaceholders ? 5 : j == kWild ? 0 : law_of(j)] += m.weights[j];
      printf(
          "obj %.3f e %.3f val %.2f off %.2f rat %.2f box %.2f copy %.2f ph %.2f noise "
          "%.2f %.2f %.2f T %.2f %.2f %.2f %.2f atoms %d\n",
          f->objective(), m.share(), s[0], s[1], s[2], s[3], s[4], s[5], m.noise.skew,
          m.noise.tails[0], m.noise.tails[1], f->bend_weights_[0], f->bend_weights_[1],
          f->bend_weights_[2], f->bend_weights_[3], (int)m.atoms());
      fflush(stdout);
    }
#endif
  return objective() + kShrinkCredit * shrink >
         trusting.objective() + kLeastWaryGain +
             kWaryShareGain * std::max(mixture_.share() - trusting.mixture_.share(), 0.0) +
             kLeastWaryRows / total_;
}

Fit Fit::best_of_starts(const Runtime& runtime, const Mixture& blank, const Targets& targets,
                        const Forecasts& forecasts) {
  Fit trusting = from_start(runtime, blank, targets, forecasts, false);
  if (blank.expected_share == 0) return trusting;
  Fit wary = from_start(runtime, blank, targets, forecasts, true);
  return std::move(wary.is_better_than(trusting) ? wary : trusting);
}

void Fit::challenge(const Forecasts& forecasts) {
  if (mixture_.expected_share == 0) return;
  const bool is_wary = mixture_.share() - mixture_.weights[kCopied] > kManyErrors;
  Fit other = from_start(*runtime_, mixture_.blank(), targets_, forecasts, !is_wary);
  if (is_wary ? !is_better_than(other) : other.is_better_than(*this)) *this = std::move(other);
}

}  // namespace robustelm::errors

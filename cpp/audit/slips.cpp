#include "audit/slips.hpp"

#include <algorithm>
#include <cmath>

namespace robustelm::audit {
namespace {

struct Factor {
  double size, share;
};
constexpr Factor kFactors[] = {{10, 0.6}, {100, 0.2}, {1000, 0.2}};
constexpr double kClose = 0.8;        // a value that beats this share of its column is no slip
constexpr double kReach = 0.02;       // densities are taken over this much of a value, either way
constexpr double kKeepsDigits = 0.9;  // the share of slips upward that only add zeros
constexpr double kCrowded = 1.0 / 3;

// A value that misses its row's centre, and what it might have been.
struct Miss {
  const Spread& spread;
  const Mixture& agreement;
  double value, centre, distance;

  // Its likelihood as a sound value times the factor, or 0 if that value would be no nearer.
  double as_slip(double factor) const {
    const double truth = value / factor, score = spread.score(truth), step = spread.step();
    if (!(std::abs(score - centre) < distance)) return 0;
    const double reach = std::max(std::abs(value) * kReach, step / 2);
    double true_reach = reach / std::abs(factor), digits = 1;
    if (step > 0 && factor > 1) {
      const bool whole = std::abs(truth / step - std::rint(truth / step)) < 1e-3;
      true_reach = std::max(true_reach, step / 2);
      digits = (kKeepsDigits * whole + (1 - kKeepsDigits) / factor) * reach / true_reach;
    }
    double sound = density(agreement, spread.standing(score, centre));
    // Where most debts are 0, a row's mean is small, but says nothing of how large its debt would
    // be.
    if (spread.commonest() > kCrowded) sound = std::min(sound, 1.0);
    return sound * digits * spread.near(truth, true_reach) / spread.near(value, reach);
  }
};

}  // namespace

Evidence weigh(const Spread& spread, const Mixture& agreement, Slips slips, double value,
               double centre) {
  const double score = spread.score(value), depth = std::abs(score);
  const Standing standing = spread.standing(score, centre);
  // An error of no kind has scores of density 1 / (10 (1 + depth / 5)^2), and the column e^-depth.
  const double unexplained = std::exp(depth) / (10 * (1 + depth / 5) * (1 + depth / 5));
  Evidence evidence{
      standing.worse + standing.tied / 2, density(agreement, standing), 1, unexplained, 0, 0, 0, 0};
  if (value == 0 && slips.zero) {
    evidence.placeholder = 1 / spread.near(0, std::max(spread.step() / 2, 1e-300));
  }
  if (value == 0 || !slips.digits || standing.worse + standing.tied >= kClose) return evidence;

  const Miss miss{spread, agreement, value, centre, std::abs(score - centre)};
  const bool too_large = (score > centre) == (value > 0);
  if (too_large) evidence.wrong_sign = miss.as_slip(-1);
  for (const Factor& factor : kFactors) {
    const double slip = miss.as_slip(too_large ? factor.size : 1 / factor.size);
    if (slip == 0) break;  // a larger factor would overshoot too
    (too_large ? evidence.too_large : evidence.too_small) += factor.share * slip;
  }
  return evidence;
}

}  // namespace robustelm::audit

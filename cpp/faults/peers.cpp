#include "faults/peers.hpp"

#include <array>

namespace robustelm::faults {
namespace {

// The laws that sound groups may follow, by Student's degrees of freedom, and the shares of faults.
constexpr std::array kFreedoms{2.0, 4.0, 10.0, 100.0};
constexpr std::array kFaultShares{0.0005, 0.005, 0.03, 0.12};

}  // namespace

Values fault_probabilities(const Figures& figures, const Spread& spread,
                           const std::function<double(Index, double)>& faulty) {
  Values scores, densities;
  std::vector<Index> judged;
  for (Index g = 0; g < count_of(figures.values); ++g) {
    const double z =
        (figures.values[g] - spread.centre) / std::hypot(spread.between, figures.errors[g]);
    if (std::isnan(z)) continue;
    judged.push_back(g), scores.push_back(std::clamp(z, -1e9, 1e9));
    densities.push_back(faulty(g, scores.back()));
  }
  Values probabilities(figures.values.size()), sound(scores.size());
  if (scores.size() < 3 || *std::max_element(densities.begin(), densities.end()) == 0)
    return probabilities;
  double total = -kInfinity;
  for (double freedom : kFreedoms) {
    freedom = 1 / (1 / freedom + 2.5 / scores.size());  // the spread is only an estimate
    const double height =
        std::tgamma((freedom + 1) / 2) / std::tgamma(freedom / 2) / std::sqrt(freedom * kPi);
    for (Index k = 0; k < count_of(scores); ++k) {
      sound[k] =
          height * std::pow(1 + scores[k] * scores[k] / freedom, -(freedom + 1) / 2) + 1e-300;
    }
    for (const double share : kFaultShares) {
      const auto mixed = [&](Index k) { return (1 - share) * sound[k] + share * densities[k]; };
      double likelihood = 0;
      for (Index k = 0; k < count_of(scores); ++k) likelihood += std::log(mixed(k));
      total = log_sum(total, likelihood);
      const double weight = std::exp(likelihood - total);
      for (Index k = 0; k < count_of(scores); ++k) {
        double& probability = probabilities[judged[k]];
        probability += weight * (share * densities[k] / mixed(k) - probability);
      }
    }
  }
  return probabilities;
}

Values careless_probabilities(const Figures& slopes) {
  const double usual = middle(slopes.values);
  if (!(usual > 0.3)) return Values(slopes.values.size());
  const Spread spread(slopes, usual / 10);
  return fault_probabilities(slopes, spread, [&](Index g, double z) {
    if (slopes.values[g] > 0.6 * usual || z > -3) return 0.0;
    const double width = std::hypot(0.3 * usual, slopes.errors[g]), off = slopes.values[g] / width;
    return std::hypot(spread.between, slopes.errors[g]) / width / kPi / (1 + off * off);
  });
}

Values stuck_probabilities(const std::vector<Ties>& groups, double least_share) {
  Values chances, probabilities(groups.size());
  double flat = 0;
  for (const Ties& group : groups) {
    if (group.rows < kFewestRows) continue;
    if (group.share >= least_share)
      ++flat;
    else
      chances.push_back(group.chance);
  }
  if (flat == 0 || chances.size() < 2 || flat > std::max(chances.size() / 4.0, 1.0))
    return probabilities;
  const double near = (1 + middle(chances)) / 2, high = std::max(at_share(chances, 0.95), 0.02);
  const auto is_near = [&](double chance) { return chance > near; };
  const double nearly = static_cast<double>(std::count_if(chances.begin(), chances.end(), is_near));
  for (std::size_t g = 0; g < groups.size(); ++g) {
    if (groups[g].rows <= kFewestRows || groups[g].share < least_share) continue;
    const double repeats = groups[g].share * groups[g].rows - 1;
    const double by_chance = nearly + groups.size() * std::pow(high, repeats);
    probabilities[g] = 1 / (1 + 4 * by_chance / std::min(flat, 1 + nearly / 4));
  }
  return probabilities;
}

}  // namespace robustelm::faults

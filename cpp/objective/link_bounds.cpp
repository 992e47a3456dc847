#include "objective/link_bounds.hpp"

#include "data/selection.hpp"
#include "likelihood/ties.hpp"

namespace robustelm {
namespace {

// An atom is a floor or a cap if this few sound targets, beside its own, lie beyond it.
constexpr double kMostBeyondBound = 0.01;
// Of the upper half's noise over the lower half's.
constexpr double kLeastNoiseGrowth = 1.3;
// Times the greatest target that may be sound.
constexpr double kFurthestPrediction = 1.1;

}  // namespace

void bound_link(Output& output, const std::vector<Index>& rows) {
  const Array y = output.y(rows), sound = output.weights(rows) * output.beliefs(rows);
  const auto share = [&](const auto& among) {
    return among.select(sound, 0.0).sum() / sound.sum();
  };
  Link& link = output.link;
  for (const Atom& atom : output.errors.atoms) {
    const double own = share(y == atom.value);
    if (!(own >= kLeastAtomShare) || own > 1 - kMostBeyondBound) continue;
    if (share(y < atom.value) < kMostBeyondBound * own) link.low = atom.value;
    if (share(y > atom.value) < kMostBeyondBound * own) link.high = atom.value;
  }
  Index& family = output.errors.family;
  if (!output.family_is_given && kFamilies[family]->takes_negatives && share(y < 0) < 1e-3 &&
      share(y > 0) > 0) {
    const Outlook outlook = output.errors.outlook(output.forecast(rows));
    const double zero = -output.errors.origin / output.errors.unit;
    const Array sizes = outlook.below + outlook.above;
    const auto upper = outlook.level > quantile(outlook.level, {}, 0.5);
    const bool grows =
        upper.select(sizes, 0.0).sum() > kLeastNoiseGrowth * upper.select(0.0, sizes).sum();
    // Noise that grows with the level, as that of prices does, points to 0 from further away.
    const bool rests =
        share(outlook.centre - (grows ? 20 : 2) * outlook.below < zero) > kLeastAtomShare;
    if (rests) {
      family = std::find(kFamilies, kFamilies + kFamilyCount, &kPositiveFamily) - kFamilies;
    }
  }
  if (!kFamilies[family]->takes_negatives) link.low = std::max(link.low, 0.0);
  // A power would turn a modest extrapolation of the score into a wild prediction.
  if (link.power > 1) {
    // Where there is next to no noise, a sound row may be doubted though it is predicted closely.
    const Array ratios = means_of(link, output.scores) / output.y;
    const auto may_be_sound = output.beliefs > 0.1 || (ratios - 1).abs() < kFurthestPrediction - 1;
    link.high =
        std::min(link.high, kFurthestPrediction * may_be_sound.select(output.y, 0.0).maxCoeff());
  }
  if (!(link.low < link.high)) link.high = kInfinity;
}

}  // namespace robustelm

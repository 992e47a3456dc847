// What the believed targets say of an Output's link: its bounds, its family and its total.
#include "objective/output.hpp"

namespace robustelm {
namespace {

// Predictions may fall short of the targets' total by this share before they are shifted.
constexpr double kToleratedLack = 0.01;
// The greatest factor by which they are scaled at once.
constexpr double kMostBalancing = 3;
// An atom is a floor or a cap if this few sound targets, beside its own, lie beyond it.
constexpr double kMostBeyondBound = 0.01;
// Times the greatest target that may be sound.
constexpr double kFurthestPrediction = 1.1;
// Targets rest on 0 if this share of the predictions are within this many usual misses of it.
constexpr double kLeastRestingShare = 0.01, kRestingMisses = 3;
// Whole numbers are called counts if most are below this.
constexpr double kLargeCount = 100;

}  // namespace

void Output::bound_link() {
  if (!request_.hidden || !request_.intercept) return;
  const errors::Mixture& mixture = fit_->mixture();
  const auto share = [&](auto is_counted) {
    double counted = 0, all = 1e-300;
    for (const Index i : judged_)
      all += sound_weight(i), counted += is_counted(i) ? sound_weight(i) : 0;
    return counted / all;
  };
  link.low = -kInfinity, link.high = kInfinity;
  for (const double atom : mixture.axis.atoms) {
    const double own = share([&](Index i) { return target(i) == atom; });
    if (own < kMostBeyondBound || own > 1 - kMostBeyondBound) continue;
    if (share([&](Index i) { return target(i) < atom; }) < kMostBeyondBound * own) link.low = atom;
    if (share([&](Index i) { return target(i) > atom; }) < kMostBeyondBound * own) link.high = atom;
  }
  if (!request_.family) {
    const bool rests =
        share([&](Index i) { return target(i) < 0; }) < 1e-3 &&
        share([&](Index i) {
          const Forecast row = forecast(i);
          return row.mean < kRestingMisses * mixture.axis.unit * mixture.usual_miss(row);
        }) > kLeastRestingShare;
    const bool counts = share([&](Index i) { return target(i) != std::round(target(i)); }) < 0.02 &&
                        share([&](Index i) { return target(i) > kLargeCount; }) < 0.5 &&
                        mixture.axis.step * mixture.axis.unit < 1.5;
    family_ = !rests && link.power == 1 ? kReal : counts ? kCount : kPositive;
  }
  if (family_ != kReal) link.low = std::max(link.low, 0.0);
  // A power would turn a modest extrapolation of the score into a wild prediction.
  if (link.power > 1) {
    double greatest = 0;
    for (Index i = 0; i < count(); ++i) {
      // Where there is next to no noise, a sound row may be doubted though it is predicted closely.
      if (target(i) > greatest &&
          (beliefs_[i] > 0.1 || target(i) < kFurthestPrediction * forecast(i).mean))
        greatest = target(i);
    }
    link.high = std::min(link.high, kFurthestPrediction * greatest);
  }
  if (!(link.low < link.high)) link.high = kInfinity;
}

double Output::balance() {
  const errors::Values sums = sum_parts(
      rows_.runtime, count(), kFlopsToLinearise, 3, [&](Index begin, Index end, double* sum) {
        for (Index i = begin; i < end; ++i) {
          if (beliefs_[i] == 0) continue;
          const double share = sound_weight(i) / count();  // so that no sum overflows
          sum[0] += share, sum[1] += share * target(i), sum[2] += share * link.mean(scores_[i]);
        }
      });
  const double observed = sums[1] / sums[0], predicted = sums[2] / sums[0];
  if (!(observed / predicted > 0)) return 0;
  if (link.power > 1) {
    link.unit *= std::clamp(observed / predicted, 1 / kMostBalancing, kMostBalancing);
    return std::abs(observed / predicted - 1);
  }
  const bool lacks = link.low == 0 && std::abs(observed - predicted) > kToleratedLack * observed;
  const double before = std::exchange(shift_, lacks ? observed - predicted : 0);
  return std::abs((shift_ - before) / observed);
}

}  // namespace robustelm

#include "auto/pilot.hpp"

#include "auto/options.hpp"
#include "data/bulk.hpp"

namespace robustelm {
namespace {

constexpr Index kLeastGroupRows = 3;
constexpr double kLeastPredictableShare = 0.3;
// Beyond this many times the bulk's reach, a group is a code for "missing" even if it has a cause.
constexpr double kFurthestGroup = 1e6;
constexpr Index kCheapWidth = 500, kScratchBytesPerRow = 32 << 10;
// A cluster holds this share of the rows, and lies this many times further out than the rest.
constexpr double kLeastClusterShare = 0.05, kClusterGap = 2.5;

}  // namespace

Pilot::Pilot(const Runtime& runtime, Sample rows, bool intercept, Precision precision)
    : runtime(runtime),
      sample(std::move(rows)),
      precision(precision),
      frame(TargetFrame::of(sample.targets, sample.weights, intercept)),
      targets(frame.apply(sample.targets)) {
  keep_freed_memory(sample.rows() * kScratchBytesPerRow);
}

void Pilot::admit_predictable_targets(const Network& network) {
  const Vector distances = frame.distances(sample.targets);
  const auto is_predictable = [&](const Vector& group, const Vector& among) {
    return predictable_share(design(network), group, sample.weights.cwiseProduct(among)) >=
           kLeastPredictableShare;
  };
  while (true) {
    const Vector beyond = (distances.array() > frame.reach).cast<double>();
    const double nearest = (beyond.array() > 0).select(distances, kInfinity).minCoeff();
    if (nearest == kInfinity || (frame.reach > 0 && nearest > kFurthestGroup * frame.reach)) break;
    const double reach = extend_reach(distances, nearest);
    const Vector inside = (distances.array() <= reach).cast<double>();
    if (beyond.dot(inside) < kLeastGroupRows || !is_predictable(beyond, inside)) break;
    frame.reach = reach;
  }
  targets = frame.apply(sample.targets);

  // A fit that saw a cluster of outliers would learn it for any rare category whose few rows
  // are all in it, and those would then vouch for each other.
  const Vector cluster =
      (distances.array() > bulk_reach(distances, kClusterGap)).select(targets.plausible, 0.0);
  if (cluster.mean() >= kLeastClusterShare && !is_predictable(cluster, targets.plausible)) {
    targets.admitted -= cluster;
  }
  if (suspects.size() == 0) return;
  const Vector others = targets.admitted.array() * (1 - suspects.array());
  if (others.sum() > 0) targets.admitted = others;
}

MixtureFit Pilot::fit_robustly(const Network& network) const {
  const Design design = this->design(network);
  MixtureFit fit = mixture();
  fit.prior = Prior::uniform(design);
  // Direct links get a variance of their own, unless that would rule out the cheaper dual form.
  if (network.direct && network.nodes() > 0 &&
      network.nodes() <= std::max(design.rows(), kCheapWidth)) {
    std::fill(fit.prior.groups.begin() + network.nodes(), fit.prior.groups.end(), 1);
    fit.prior.variances = Vector::Constant(2, fit.prior.variances[0]);
  }
  fit.begin(design);
  fit.settle(design, sample.rows() > kLargeSample ? 2 : 12);
  return fit;
}

}  // namespace robustelm

#include "pilot/pilot.hpp"

#include "data/bulk.hpp"

namespace robustelm {
namespace {

constexpr Index kLeastGroupRows = 3;
constexpr double kLeastPredictableShare = 0.3;
// Beyond this many times the bulk's reach, a group is a code for "missing" even if it has a cause.
constexpr double kFurthestGroup = 1e6;
// A cluster holds this share of the rows, and lies this many times further out than the rest.
constexpr double kLeastClusterShare = 0.05, kClusterGap = 2.5;

}  // namespace

Pilot::Pilot(const Runtime& runtime, Sample rows, bool intercept, Precision precision)
    : runtime(runtime),
      sample(std::move(rows)),
      precision(precision),
      frame(TargetFrame::of(sample.targets, sample.weights, intercept)),
      targets(frame.apply(sample.targets)) {}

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
      (distances.array() > bulk_reach(distances, kClusterGap)).select(targets.tame, 0.0);
  if (cluster.mean() >= kLeastClusterShare && !is_predictable(cluster, targets.tame)) {
    targets.first_beliefs -= cluster;
  }
  if (suspects.size() == 0) return;
  const Vector others = targets.first_beliefs.array() * (1 - suspects.array());
  if (others.sum() > 0) targets.first_beliefs = others;
}

}  // namespace robustelm

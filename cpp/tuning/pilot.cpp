#include "tuning/pilot.hpp"

#include "tuning/bulk.hpp"
#include "tuning/knob.hpp"

namespace robustelm {
namespace {

constexpr Index kLeastGroupRows = 3;
constexpr double kLeastPredictableShare = 0.3;
// Beyond this many times the bulk's reach, a group is a code for "missing" even if it has a cause.
constexpr double kFurthestGroup = 1e6;
constexpr Index kCheapWidth = 500;
constexpr int kStepsBeforeSettling = 6;

}  // namespace

Pilot::Pilot(const Runtime& runtime, Sample rows, bool intercept, Precision precision)
    : runtime(runtime),
      sample(std::move(rows)),
      precision(precision),
      frame(TargetFrame::of(sample.targets, sample.weights, intercept)),
      targets(frame.apply(sample.targets)) {}

void Pilot::admit_predictable_targets(const Network& network) {
  const Vector distances = frame.distances(sample.targets);
  while (true) {
    const Vector beyond = (distances.array() > frame.reach).cast<double>();
    const double nearest = (beyond.array() > 0).select(distances, kInfinity).minCoeff();
    if (nearest == kInfinity || (frame.reach > 0 && nearest > kFurthestGroup * frame.reach)) break;
    const double reach = extend_reach(distances, nearest);
    const Vector inside = (distances.array() <= reach).cast<double>();
    if (beyond.dot(inside) < kLeastGroupRows ||
        predictable_share(design(network), beyond, sample.weights.cwiseProduct(inside)) <
            kLeastPredictableShare) {
      break;
    }
    frame.reach = reach;
  }
  targets = frame.apply(sample.targets);
}

MixtureFit Pilot::fit_robustly(const Network& network) const {
  const Design design = this->design(network);
  MixtureFit fit = mixture();
  fit.prior = Prior::uniform(design);
  fit.prior.variances[0] = knob("u0", 1);
  // Direct links get a variance of their own, unless that would rule out the cheaper dual form.
  if (network.direct && network.nodes() > 0 && network.nodes() <= std::max(design.rows(), kCheapWidth)) {
    std::fill(fit.prior.groups.begin() + network.nodes(), fit.prior.groups.end(), 1);
    fit.prior.variances = Vector::Constant(2, fit.prior.variances[0]);
  }
  for (int step = 0; step < kStepsBeforeSettling; ++step) fit.step(design);
  fit.settle(design, settling_steps());
  return fit;
}

}  // namespace robustelm

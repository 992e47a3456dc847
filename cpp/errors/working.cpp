#include "errors/working.hpp"

#include "errors/mixture.hpp"

namespace robustelm {
namespace {

// Where the mean is near 0 the link is nearly flat, and its own slope would make residuals explode.
constexpr double kLeastWorkingRoot = 0.5;
constexpr double kMostPull = 2, kMostSlopeWeight = 5;
// A longer step than this times the residual would overshoot.
constexpr double kMostStretch = 1.5;

}  // namespace

std::pair<double, double> linearise(const Link& link, double y, double score, double belief) {
  if (!(belief >= errors::kLeastBelief)) return {0, 0};
  const double miss = y - link.mean(score);
  if (link.power == 1) return {miss, belief};
  const double root =
      std::max(score, link.power == 2 ? kLeastWorkingRoot : std::sqrt(kLeastWorkingRoot));
  const double slope = link.power == 2 ? root : root * root * root;
  // Far out in a long tail, a row may pull only a few times as hard as its root would.
  const double most = kMostPull * (root_of(std::max(miss / link.unit, 0.0), link.power) + 1);
  // Between equal weights, which suit the root's noise, and squared slopes, which suit errors in y.
  return {std::min(miss / (link.power * link.unit * slope), most),
          belief * std::min(slope, kMostSlopeWeight)};
}

Vector share_weights(std::vector<WorkingRows>& outputs) {
  Vector shared = outputs[0].weights;
  for (Index i = 0; i < shared.size() && outputs.size() > 1; ++i) {
    double sum = 0;
    for (const WorkingRows& output : outputs) sum += output.weights[i];
    shared[i] = sum / outputs.size();
    for (WorkingRows& output : outputs) {
      if (sum > 0) output.residuals[i] *= std::min(output.weights[i] / shared[i], kMostStretch);
      output.weights[i] = shared[i];
    }
  }
  return shared;
}

}  // namespace robustelm

#include "pilot/robust_line.hpp"

#include "data/bulk.hpp"
#include "data/selection.hpp"

namespace robustelm {
namespace {

constexpr int kLineSteps = 20;
// The log-likelihood, for each row, by which the network must beat the line.
constexpr double kLineAdvantage = 0.1;
// So few rows can't show heavy tails, only outliers.
constexpr double kLineTail = 8;
constexpr double kSilencingPenalty = 1e30;
// Of a line's slopes: so wide that the prior hardly pulls them.
constexpr double kLineVariance = 1e3;
// The network's own squared errors are too small by what choosing its nodes has fitted.
constexpr double kNetworkOptimism = 1.2;
// A far row is this many times as distant as any in the bulk, which reaches well beyond the median.
constexpr double kFarGap = 1.3, kLeastBulkReach = 2.5, kMostFarShare = 0.35;

MixtureFit line_fit(const Pilot& pilot, const Design& inputs) {
  SimpleErrors noise;
  noise.tail = kLineTail;
  MixtureFit line = pilot.mixture(noise);
  line.prior = Prior::uniform(inputs);
  return line;
}

MixtureFit line_from(const Pilot& pilot, const Design& inputs, const Matrix& coef) {
  MixtureFit line = line_fit(pilot, inputs);
  line.prior.variances[0] = kLineVariance;
  line.start_from(inputs, coef);
  line.settle(inputs, kLineSteps);
  return line;
}

// The same fit on the whole network, with its nodes silenced.
MixtureFit on_network(const Pilot& pilot, const Network& network, MixtureFit line) {
  const Vector shapes = line.prior.shapes;
  line.prior.groups.resize(network.features());
  line.prior.shapes = Vector::Constant(network.features(), kSilencingPenalty);
  line.prior.shapes.tail(shapes.size()) = shapes;
  line.step(pilot.design(network));
  return line;
}

// 1 for each row beyond a gap in the distances from the medians. Categories don't count.
Vector far_rows(const Matrix& inputs) {
  Vector squares = Vector::Zero(inputs.rows());
  for (Index j = 0; j < inputs.cols(); ++j) {
    const Vector gaps = (inputs.col(j).array() - quantile(inputs.col(j), {}, 0.5)).abs();
    if (const double usual = quantile(gaps, {}, 0.5); usual > 1e-6)
      squares += (gaps / usual).cwiseAbs2();
  }
  const Vector distances = squares.cwiseSqrt();
  return (distances.array() >
          extend_reach(distances, kLeastBulkReach * quantile(distances, {}, 0.5), kFarGap))
      .cast<double>();
}

}  // namespace

void resist_far_rows(const Pilot& pilot, const Network& network, MixtureFit& mixture) {
  const Index rows = pilot.sample.rows();
  if (rows > kMostRowsToBend || rows < 4 * (network.inputs() + 1)) return;
  const Design inputs = pilot.design({network.scaling, {}, network.activation, true});
  const Vector far = far_rows(inputs.block(0, rows));
  const Vector near = mixture.weights.array() * (1 - far.array());
  if (far.sum() < 2 || far.mean() > kMostFarShare || !(near.sum() > 0)) return;

  Prior prior = Prior::uniform(inputs);
  prior.variances[0] = kLineVariance;
  MixtureFit line =
      line_from(pilot, inputs, fit_by_evidence(mixture.problem(inputs), near, prior).fit.coef);
  const auto error = [&](const MixtureFit& fit) {
    return near.dot(fit.last.left_out.sizes().cwiseAbs2());
  };
  const double lost = far.dot((mixture.noise().beliefs() - line.noise().beliefs()).cwiseMax(0.0));
  if (lost >= far.sum() / 3 && error(line) <= kNetworkOptimism * error(mixture))
    mixture = on_network(pilot, network, std::move(line));
}

void prefer_line(const Pilot& pilot, const Network& network, MixtureFit& mixture) {
  const Design inputs = pilot.design({network.scaling, {}, network.activation, true});
  MixtureFit line = line_fit(pilot, inputs);
  line.settle(inputs, kLineSteps);
  if (mixture.costs.back() < line.costs.back() - kLineAdvantage * inputs.rows()) return;
  mixture = on_network(pilot, network, std::move(line));
}

}  // namespace robustelm

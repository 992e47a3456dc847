#include "smooth/node_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/guarded_scaling.hpp"
#include "kernels/product.hpp"
#include "runtime/row_loops.hpp"

namespace robustelm {
namespace {

// The rows at which gradients are taken, and a direction's deviation is measured.
constexpr Index kProbeRows = 256, kRoomRows = 64;
// The part of every draw that isn't steered, so that an input that was missed can still be found.
constexpr double kUnsteeredShare = 0.02;
// The part of the importance that goes to inputs found by screening, and how often by chance.
constexpr double kScreenedShare = 0.25, kFalseAlarmShare = 0.05;
// The variance, in half ranges, of a category that has one row in twenty.
constexpr double kCommonVariance = 0.2;
// Below 1, so that the strongest inputs don't take every node.
constexpr double kImportancePower = 0.75;
// The deviation of a node's weighted sum over the rows, by kind.
constexpr double kGains[kNodeKinds] = {2, 2, 2, 1, 1};
// A node bends within about this share of the room around a row.
constexpr double kBendJitter = 0.25, kLeastRoom = 0.1;
// How much of the other gradients joins the one that a kOneGradient node follows.
constexpr double kGradientBlur = 0.3;
// A direction along which the rows barely differ isn't stretched beyond the inverse of this.
constexpr double kLeastDeviation = 0.3;

// Draws indices in proportion to their weights.
class Lottery {
 public:
  explicit Lottery(const Vector& weights) : totals_(weights.size()) {
    std::partial_sum(weights.begin(), weights.end(), totals_.begin());
  }

  Index draw(Random& random) const {
    const double ticket = random.uniform() * totals_.back();
    return std::upper_bound(totals_.begin(), totals_.end() - 1, ticket) - totals_.begin();
  }

 private:
  std::vector<double> totals_;
};

Matrix draw_rows(const Matrix& rows, const Vector& weights, Random& random) {
  const Lottery lottery(weights);
  Matrix drawn(kProbeRows, rows.cols());
  for (Index i = 0; i < kProbeRows; ++i) drawn.row(i) = rows.row(lottery.draw(random));
  return drawn;
}

Matrix multiply(const Runtime& runtime, const Matrix& left, const Matrix& right) {
  Matrix product(left.rows(), padded<double>(right.cols()));
  const PackedMatrix<double> packed(right);
  for_each_part(runtime, left.rows(), 4.0 * right.size(), [&](Index begin, Index end) {
    packed.multiply(&left(begin, 0), left.cols(), end - begin, &product(begin, 0), product.cols());
  });
  return product.leftCols(right.cols());
}

// The median distance to other rows, in deviations. Nodes bend more sharply where rows are dense,
// which a skewed input needs.
double room_among(const Eigen::ArrayXd& offsets) {
  Eigen::ArrayXd gaps = (offsets.abs() > 1e-9).select(offsets.abs(), kInfinity);
  const auto middle = gaps.begin() + (gaps < kInfinity).count() / 2;
  std::nth_element(gaps.begin(), middle, gaps.end());
  return std::clamp(*middle, kLeastRoom, 1.0);
}

double derivative(Activation activation, double sum) {
  switch (activation) {
    case Activation::sigmoid:
      return derivative(Activation::tanh, sum / 2) / 4;
    case Activation::tanh:
      return 1 - std::pow(std::tanh(sum), 2);
    default:
      return sum > 0 ? 1 : activation == Activation::leaky_relu ? kLeakySlope : 0;
  }
}

}  // namespace

Nodes Nodes::take(const std::vector<Index>& nodes) const {
  Nodes taken{{layer.weights(Eigen::indexing::all, nodes), layer.bias(nodes)}, {}};
  for (const Index node : nodes) taken.kinds.push_back(kinds[node]);
  return taken;
}

Nodes Nodes::joined(const Nodes& other) const {
  const Index count = size() + other.size();
  Nodes both{{Matrix(layer.weights.rows(), count), Vector(count)}, kinds};
  both.layer.weights << layer.weights, other.layer.weights;
  both.layer.bias << layer.bias, other.layer.bias;
  both.kinds.insert(both.kinds.end(), other.kinds.begin(), other.kinds.end());
  return both;
}

NodeSampler::NodeSampler(const Sample& sample, const Scaling& scaling, double gain, Random& random)
    : random_(random), gain_(gain), standard_(sample.rows(), sample.inputs.cols()) {
  for (Index i = 0; i < sample.rows(); ++i) scaling.apply(&sample.inputs(i, 0), &standard_(i, 0));
  spreads_ = column_spreads(standard_, sample.weights);
  importance_ = (spreads_.array() > 0).cast<double>() + 1e-9;
  importance_ /= importance_.sum();
  spreads_ = (spreads_.array() > 0).select(spreads_, 1.0);
  centre_.setZero(standard_.cols());
  for (Index i = 0; i < sample.rows(); ++i) centre_ += sample.weights[i] * standard_.row(i);
  centre_ /= sample.weights.sum();
  standard_ = (standard_.rowwise() - centre_.transpose()) * spreads_.cwiseInverse().asDiagonal();
  const Eigen::ArrayXd squares = standard_.colwise().squaredNorm() / sample.rows();
  activity_ = (squares / kCommonVariance).min(1.0).max(1e-6);
}

// One row for each node.
Matrix NodeSampler::draw_directions(const Runtime& runtime, const std::vector<Index>& kinds) {
  const Index count = static_cast<Index>(kinds.size()), inputs = standard_.cols();
  const Index probes = gradients_.rows();
  const double unsteered = probes > 0 ? std::sqrt(kUnsteeredShare / inputs) : 1;
  const Lottery by_importance(importance_.array().pow(kImportancePower) * activity_.array());
  Matrix directions = Matrix::Zero(count, inputs), mixes = Matrix::Zero(count, probes);
  for (Index node = 0; node < count; ++node) {
    runtime.poll();
    if (kinds[node] <= kThreeInputs) {
      for (Index k = kOneInput; k <= kinds[node]; ++k) {
        const Index input = by_importance.draw(random_);
        directions(node, input) += random_.normal();
      }
      continue;
    }
    random_.fill_normal(&directions(node, 0), inputs);
    directions.row(node).array() *= unsteered * activity_.transpose().array().sqrt();
    const double blur = kinds[node] == kOneGradient ? kGradientBlur : 1;
    // A sum of many uniform numbers is as normal as a sum of normal ones, and cheaper.
    for (double& mix : mixes.row(node)) mix = blur * std::sqrt(12.0) * (random_.uniform() - 0.5);
    if (kinds[node] == kOneGradient && probes > 0) {
      mixes(node, random_.below(probes)) += std::sqrt(static_cast<double>(probes));
    }
  }
  if (probes > 0) directions += multiply(runtime, mixes, gradients_);
  return directions;
}

Nodes NodeSampler::draw(const Runtime& runtime, Index count, const Vector& shares,
                        const Vector& row_weights) {
  Nodes nodes{{{}, Vector(count)}, {}};
  const Lottery by_share(shares), by_weight(row_weights);
  for (Index node = 0; node < count; ++node) nodes.kinds.push_back(by_share.draw(random_));
  Matrix directions = draw_directions(runtime, nodes.kinds);

  const Matrix probe = draw_rows(standard_, row_weights, random_);
  const Matrix sums = multiply(runtime, directions, probe.transpose());
  std::vector<Index> bend_rows(count);
  for (Index& row : bend_rows) row = by_weight.draw(random_);
  Vector jitters(count);
  random_.fill_normal(jitters.data(), count);
  runtime.run(runtime.threads_for(count, 3e4 * count), count, [&](Index node, int) {
    auto weights = directions.row(node);
    const double mean = sums.row(node).mean();
    const double deviation = std::sqrt((sums.row(node).array() - mean).square().mean());
    const double spread = std::max(deviation, kLeastDeviation * weights.norm());
    const double at_row = weights.dot(standard_.row(bend_rows[node]));
    const double room = room_among((sums.row(node).head(kRoomRows).array() - at_row) / spread);
    const double bend = at_row + kBendJitter * room * spread * jitters[node];
    // A node is silent on the side that has most rows, so a long tail is reached by few nodes.
    const double gain =
        (bend < mean ? -gain_ : gain_) * kGains[nodes.kinds[node]] / (spread * std::sqrt(room));
    weights = gain * weights.cwiseQuotient(spreads_.transpose());
    nodes.layer.bias[node] = -gain * bend - weights.dot(centre_);
  });
  nodes.layer.weights = directions.transpose();
  return nodes;
}

void NodeSampler::steer(const Runtime& runtime, const Network& network, const Matrix& coef,
                        const Vector& row_weights) {
  const Layer& layer = network.layers[0];
  const Index nodes = network.nodes(), inputs = network.inputs();
  const Matrix scaled =
      (draw_rows(standard_, row_weights, random_) * spreads_.asDiagonal()).rowwise() +
      centre_.transpose();
  Matrix pulls = multiply(runtime, scaled, layer.weights).rowwise() + layer.bias.transpose();
  Matrix gradients = Matrix::Zero(kProbeRows, inputs);
  for (Index i = 0; i < kProbeRows; ++i) {
    const auto output = coef.row(i % coef.rows());
    for (Index j = 0; j < nodes; ++j) {
      pulls(i, j) = derivative(network.activation, pulls(i, j)) * output[j];
    }
    if (network.direct) gradients.row(i) = output.segment(nodes, inputs);
  }
  gradients =
      (gradients + multiply(runtime, pulls, layer.weights.transpose())) * spreads_.asDiagonal();
  if (!(gradients.norm() > 0)) return;
  gradients_ = gradients.normalized();
  importance_ = gradients_.colwise().squaredNorm().array() + kUnsteeredShare / inputs;
  importance_ /= importance_.sum();
}

void NodeSampler::screen(const Matrix& residuals, const Vector& row_weights) {
  const Index inputs = standard_.cols();
  const Vector weights = row_weights / row_weights.sum();
  const Vector errors = residuals.col(random_.below(residuals.cols()));
  const Vector pulls = weights.array() * (errors.array() - weights.dot(errors));
  // Of each input, and of its size: covariances with the residuals, and their variances by chance.
  Eigen::ArrayXd linear = Eigen::ArrayXd::Zero(inputs), bent = linear, chance = linear + 1e-300;
  for (Index i = 0; i < pulls.size(); ++i) {
    const auto z = standard_.row(i).transpose().array();
    linear += pulls[i] * z;
    bent += pulls[i] * z.abs();
    chance += (pulls[i] * z).square();
  }
  // For an input of the usual shapes, a third of its variance is left in its size.
  const Eigen::ArrayXd scores = (linear.square() + 3 * bent.square()) / chance;
  const Eigen::ArrayXd excess = (scores - 2 * std::log(inputs / kFalseAlarmShare)).max(0.0);
  if (!(excess.sum() > 0)) return;
  importance_ = (1 - kScreenedShare) * importance_.array() + kScreenedShare * excess / excess.sum();
}

}  // namespace robustelm

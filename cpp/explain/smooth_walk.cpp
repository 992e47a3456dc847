#include "explain/smooth_walk.hpp"

#include <algorithm>

namespace robustelm {

SmoothWalk::SmoothWalk(const Network& network, const Matrix& coef)
    : scaling_(network.scaling),
      activation_(network.activation),
      coef_(coef.leftCols(network.nodes())),
      intercepts_(coef.col(coef.cols() - 1)) {
  const Index first = network.layers.empty() ? 0 : network.layers[0].bias.size();
  nodes_ = padded<double>(first);
  for (const Layer& layer : network.layers) {
    widest_ = std::max(widest_, padded<double>(layer.bias.size()));
    if (&layer != &network.layers[0]) deeper_.emplace_back(layer.weights, layer.bias.data());
  }
  slopes_ = Matrix::Zero(network.inputs(), nodes_ + scores());
  biases_.resize(slopes_.cols());
  for (Index node = 0; node < first; ++node) biases_[node] = network.layers[0].bias[node];
  for (Index input = 0; input < network.inputs(); ++input) {
    if (first) std::copy_n(&network.layers[0].weights(input, 0), first, &slopes_(input, 0));
    for (Index k = 0; network.direct && k < scores(); ++k) {
      slopes_(input, nodes_ + k) = coef(k, network.nodes() + input);
    }
  }
}

double SmoothWalk::flops_per_step() const {
  const bool linear = activation_ == Activation::relu || activation_ == Activation::leaky_relu;
  const double per_node = linear ? 6 : 30;
  double flops = per_node * nodes_ + 2.0 * coef_.size() + 100 * scores();
  for (const auto& layer : deeper_) flops += (2.0 * layer.rows() + per_node) * layer.columns();
  return flops;
}

bool SmoothWalk::reads(Index input) const {
  return scaling_.factor[input] != 0 && !are_zeros(&slopes_(input, 0), slopes_.cols());
}

void SmoothWalk::scale(double* row) const {
  for (Index input = 0; input < slopes_.rows(); ++input) {
    row[input] = scaling_.of(input, row[input]);
  }
}

std::vector<double> SmoothWalk::sums_of(const double* scaled) const {
  State state{biases_, {}};
  for (Index input = 0; input < slopes_.rows(); ++input) move(input, scaled[input], state);
  return state.sums;
}

void SmoothWalk::move(Index input, double change, State& state) const {
  if (change != 0) add_multiple(change, &slopes_(input, 0), slopes_.cols(), state.sums.data());
}

void SmoothWalk::score(State& state, double* out) const {
  state.scratch.resize(2 * widest_);
  double *values = state.scratch.data(), *next = values + widest_;
  std::copy_n(state.sums.data(), nodes_, values);
  activate(activation_, values, nodes_);
  for (const auto& layer : deeper_) {
    layer.multiply(values, widest_, 1, next, widest_);
    activate(activation_, next, padded<double>(layer.columns()));
    std::swap(values, next);
  }
  for (Index k = 0; k < scores(); ++k) {
    const double* coef = coef_.data() + k * coef_.cols();
    out[k] = intercepts_[k] + state.sums[nodes_ + k] + dot(coef, values, coef_.cols());
  }
}

}  // namespace robustelm

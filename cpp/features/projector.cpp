#include "features/projector.hpp"

namespace robustelm {
namespace {

// What scaling an input or activating a node costs, in the time of a product's flops.
constexpr double kFlopsPerValue = 30;
// With more inputs than this, a long block of them would itself be too large.
constexpr Index kMostBlockedInputs = 8192;

}  // namespace

template <class T>
Projector<T>::Projector(const Network& network)
    : scaling_(network.scaling),
      activation_(network.activation),
      inputs_(network.inputs()),
      nodes_(network.nodes()),
      features_(network.features()),
      flops_per_row_(kFlopsPerValue * inputs_) {
  for (const Layer& layer : network.layers) {
    if (!layers_.empty()) inner_stride_ = std::max(inner_stride_, padded<T>(layer.weights.rows()));
    layers_.emplace_back(layer.weights, layer.bias);
    large_weights_ |= !layers_.back().cached() && layer.weights.rows() <= kMostBlockedInputs;
    flops_per_row_ += 2.0 * layer.weights.size() + kFlopsPerValue * layer.bias.size();
  }
}

template <class T>
Index Projector<T>::scratch_size(Index rows) const {
  return inputs_ + rows * (inputs_ + 2 * inner_stride_);
}

template <class T>
void Projector<T>::project(const Inputs& inputs, Index begin, Index count, T* out, double* scratch,
                           Index fetch_ahead) const {
  // Without a layer, the scaled inputs are the features and go straight to their place.
  const bool bare = layers_.empty() && features_ == inputs_;
  T* scaled = bare ? out : reinterpret_cast<T*>(scratch + inputs_);
  for (Index i = 0; i < count; ++i) {
    T* row = scaled + i * (bare ? stride() : inputs_);
    const float* single = inputs.in_place<float>(begin + i);
    const bool finite =
        single ? scaling_.apply(single, row) : scaling_.apply(inputs.read(begin + i, scratch), row);
    if (!finite) inputs.require_finite();
  }

  // Inner layers take turns in two buffers.
  T* inner = scaled + count * inputs_;
  const T* source = scaled;
  Index source_stride = inputs_;
  for (std::size_t depth = 0; depth < layers_.size(); ++depth) {
    const bool last = depth + 1 == layers_.size();
    const Index width = padded<T>(layers_[depth].columns());
    T* target = last ? out : inner + depth % 2 * count * inner_stride_;
    const Index target_stride = last ? stride() : width;
    layers_[depth].multiply(source, source_stride, count, target, target_stride);
    const Index ahead = last ? fetch_ahead : 0;
    if (target_stride == width) {
      activate(activation_, target, count * width, ahead);
    } else {
      for (Index i = 0; i < count; ++i) {
        activate(activation_, target + i * target_stride, width, ahead);
      }
    }
    source = target;
    source_stride = target_stride;
  }

  if (nodes_ == stride()) return;
  for (Index i = 0; i < count; ++i) {
    T* row = out + i * stride();
    if (!bare) std::copy_n(scaled + i * inputs_, features_ - nodes_, row + nodes_);
    std::fill(row + features_, row + stride(), T(0));
  }
}

template class Projector<float>;
template class Projector<double>;

}  // namespace robustelm

#include "data/sparse.hpp"
#include "features/sparse_product.hpp"

namespace robustelm {
namespace {

// With more inputs than this, a long block of them would itself be too large.
constexpr Index kMostBlockedInputs = 8192;

template <class T>
class DenseNodes final : public FeatureBlock<T> {
 public:
  explicit DenseNodes(const Network& network) : activation_(network.activation) {
    for (const Layer& layer : network.layers) {
      if (!layers_.empty())
        inner_stride_ = std::max(inner_stride_, padded<T>(layer.weights.rows()));
      layers_.emplace_back(layer.weights, layer.bias.data());
    }
    if (network.inputs() > kMostDensifiedColumns) sparse_.emplace(network.scaling, layers_[0]);
  }

  Index width() const override { return layers_.back().columns(); }

  double flops_per_row() const override {
    double flops = 0;
    for (const auto& layer : layers_)
      flops += (2.0 * layer.rows() + kFlopsPerValue) * layer.columns();
    return flops;
  }

  Index scratch_size(Index rows) const override { return 2 * rows * inner_stride_; }

  bool wants_many_rows() const override {
    return std::any_of(layers_.begin(), layers_.end(), [](const auto& layer) {
      return !layer.cached() && layer.rows() <= kMostBlockedInputs;
    });
  }

  // Inner layers take turns in the two halves of the scratch.
  void write(ScaledRows<T>& rows, T* out, Index stride, T* scratch,
             Index fetch_ahead) const override {
    const T* source = nullptr;
    for (std::size_t depth = 0; depth < layers_.size(); ++depth) {
      const PackedMatrix<T>& layer = layers_[depth];
      const bool last = depth + 1 == layers_.size();
      const Index width = padded<T>(layer.columns()), target_stride = last ? stride : width;
      T* target = last ? out : scratch + depth % 2 * rows.count * inner_stride_;
      if (depth > 0) {
        layer.multiply(source, padded<T>(layer.rows()), rows.count, target, target_stride);
      } else if (is_wide_sparse(rows.inputs)) {
        sparse_->multiply(rows, layer, target, target_stride);
      } else {
        layer.multiply(rows.dense(), layer.rows(), rows.count, target, target_stride);
      }
      activate_rows(target, rows.count, width, target_stride, last ? fetch_ahead : 0);
      source = target;
    }
  }

 private:
  void activate_rows(T* values, Index count, Index width, Index stride, Index fetch_ahead) const {
    if (stride == width) return activate(activation_, values, count * width, fetch_ahead);
    for (Index i = 0; i < count; ++i)
      activate(activation_, values + i * stride, width, fetch_ahead);
  }

  std::vector<PackedMatrix<T>> layers_;
  std::optional<SparseProduct<T>> sparse_;
  Activation activation_;
  Index inner_stride_ = 0;  // of the widest layer before the last
};

}  // namespace

template <class T>
std::unique_ptr<FeatureBlock<T>> dense_nodes(const Network& network) {
  return std::make_unique<DenseNodes<T>>(network);
}

template std::unique_ptr<FeatureBlock<float>> dense_nodes(const Network&);
template std::unique_ptr<FeatureBlock<double>> dense_nodes(const Network&);

}  // namespace robustelm

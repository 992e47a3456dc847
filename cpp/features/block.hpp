// A block is one kind of feature. A row's features are its blocks' outputs, side by side.
#pragma once

#include <memory>

#include "features/network.hpp"
#include "kernels/product.hpp"

namespace robustelm {

// What scaling an input or activating a node costs, in the time of a product's flops.
inline constexpr double kFlopsPerValue = 30;

// A few rows on their way through the blocks. They are scaled only if a block asks, and only once.
template <class T>
class ScaledRows {
 public:
  const Inputs& inputs;
  const Scaling& scaling;
  const Index begin, count;

  // In doubles.
  static Index scratch_size(Index columns, Index rows) { return columns + rows * columns; }

  ScaledRows(const Inputs& source, const Scaling& rule, Index first, Index rows, double* scratch)
      : inputs(source), scaling(rule), begin(first), count(rows), scratch_(scratch) {}

  // Space for one unscaled row.
  double* row_scratch() const { return scratch_; }

  // The rows end to end.
  const T* dense() {
    T* space = reinterpret_cast<T*>(scratch_ + inputs.columns);
    if (!dense_) write(space, inputs.columns);
    return dense_ = space;
  }

  // Throws if a row holds NaN or infinity.
  void write(T* out, Index stride) const {
    for (Index i = 0; i < count; ++i, out += stride) {
      if (dense_) {
        std::copy_n(dense_ + i * inputs.columns, inputs.columns, out);
      } else if (const float* single = inputs.in_place<float>(begin + i)) {
        if (!scaling.apply(single, out)) inputs.require_finite();
      } else if (!scaling.apply(inputs.read(begin + i, scratch_), out)) {
        inputs.require_finite();
      }
    }
  }

 private:
  double* scratch_;
  const T* dense_ = nullptr;
};

template <class T>
class FeatureBlock {
 public:
  virtual ~FeatureBlock() = default;

  virtual Index width() const = 0;
  virtual double flops_per_row() const = 0;
  // In values of T.
  virtual Index scratch_size(Index /*rows*/) const { return 0; }
  // Whether it reads so much for each call that more rows at a time are needed to repay that.
  virtual bool wants_many_rows() const { return false; }

  // Writes `width()` values to each row of `out`. The first block may write on to the end of a
  // register. The output `fetch_ahead` values further on may be brought into the cache meanwhile.
  virtual void write(ScaledRows<T>& rows, T* out, Index stride, T* scratch,
                     Index fetch_ahead) const = 0;
};

// The outputs of the network's last layer.
template <class T>
std::unique_ptr<FeatureBlock<T>> dense_nodes(const Network& network);

// The scaled inputs themselves.
template <class T>
std::unique_ptr<FeatureBlock<T>> direct_links(const Network& network);

}  // namespace robustelm

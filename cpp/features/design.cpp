#include "features/design.hpp"

#include "features/projector.hpp"
#include "kernels/gram.hpp"

namespace robustelm {
namespace {

constexpr Index kRoughMeanRows = 32;

// Writes sqrt(w) [h - shift, 1, target] for the Gram kernel, from features of type Stored.
template <class T, class Stored>
void add_moments_in(const Design& design, const WeightedRows& rows, const Vector& exact_shift,
                    const Matrix& targets, double sign, Matrix& moments) {
  using PanelRow = Batch<T, kTileVectors>;
  const Index columns = design.columns(), whole = columns / kPanel<T> * kPanel<T>;
  const Eigen::Matrix<T, Eigen::Dynamic, 1> shift = exact_shift.cast<T>();
  const auto write = [&](Index begin, Index count, PackedRows<T> packed) {
    for (Index i = 0; i < count; ++i) {
      const Index row = rows.rows[begin + i];
      const Stored* features = design.row<Stored>(row);
      const double exact_root = std::sqrt(rows.weights[begin + i]);
      const T root = static_cast<T>(exact_root);
      T* out = packed.at(i, 0);
      for (Index j = 0; j < whole; j += kPanel<T>, out += packed.panel_stride) {
        ((PanelRow::load(features + j) - PanelRow::load(&shift[j])) * root).store(out);
      }
      for (Index j = whole; j < columns; ++j) out[j - whole] = (features[j] - shift[j]) * root;
      *packed.at(i, columns) = root;
      for (Index k = 0; k < targets.cols(); ++k) {
        *packed.at(i, columns + 1 + k) = static_cast<T>(exact_root * targets(row, k));
      }
    }
  };
  add_gram<T>(design.runtime(), rows.size(), columns + 1 + targets.cols(), write, sign, moments);
}

}  // namespace

WeightedRows::WeightedRows(const Vector& all) {
  rows.reserve(all.size());
  weights.reserve(all.size());
  for (Index i = 0; i < all.size(); ++i) {
    if (all[i] > 0) add(i, all[i]);
  }
}

Design::Design(const Runtime& runtime, const Network& network, const Inputs& inputs,
               Precision precision)
    : runtime_(runtime), precision_(precision), rows_(inputs.rows), columns_(network.features()) {
  with_scalar(precision, [&](auto zero) {
    using T = decltype(zero);
    const Projector<T> projector(network);
    stride_ = projector.stride();
    storage_ = Buffer<std::byte>(rows_ * stride_ * sizeof(T));
    T* features = reinterpret_cast<T*>(storage_.data());

    const Blocks blocks{rows_, projector.block_rows(kBlockRows)};
    const int threads = runtime.threads_for(blocks.count(), projector.flops_per_row() * rows_);
    const PerThread<double> scratch(threads, projector.scratch_size(blocks.length(0)));
    runtime.run(threads, blocks.count(), [&](Index block, int thread) {
      projector.project(inputs, blocks.begin(block), blocks.length(block),
                        features + blocks.begin(block) * stride_, scratch[thread]);
    });
  });
}

Design::Design(const Design& whole, const std::vector<Index>& rows)
    : runtime_(whole.runtime_),
      precision_(whole.precision_),
      rows_(static_cast<Index>(rows.size())),
      columns_(whole.columns_),
      stride_(whole.stride_) {
  const Index bytes = stride_ * (precision_ == Precision::float32 ? sizeof(float) : sizeof(double));
  storage_ = Buffer<std::byte>(rows_ * bytes);
  for (Index i = 0; i < rows_; ++i) {
    std::copy_n(whole.storage_.data() + rows[i] * bytes, bytes, storage_.data() + i * bytes);
  }
}

Matrix Design::block(Index begin, Index count) const {
  Matrix copy(count, columns_);
  with_scalar(precision_, [&](auto zero) {
    for (Index i = 0; i < count; ++i) {
      std::copy_n(row<decltype(zero)>(begin + i), columns_, &copy(i, 0));
    }
  });
  return copy;
}

Vector Design::rough_mean(const Vector& weights) const {
  // One row from each equal share of the weight, about the first, so that a constant stays exact.
  const double share = weights.sum() / kRoughMeanRows;
  Matrix origin, sum = Matrix::Zero(1, columns_);
  double until_next = share / 2;
  for (Index i = 0; i < rows_ && share > 0; ++i) {
    for (until_next -= weights[i]; until_next < 0; until_next += share) {
      if (origin.size() == 0) origin = block(i, 1);
      sum += block(i, 1) - origin;
    }
  }
  if (origin.size() == 0) return Vector::Zero(columns_);
  const Vector mean = (origin + sum / kRoughMeanRows).transpose();
  return precision_ == Precision::float32 ? mean.cast<float>().cast<double>() : mean;
}

void Design::add_moments(const WeightedRows& rows, const Vector& shift, const Matrix& targets,
                         double sign, Precision arithmetic, Matrix& moments) const {
  if (rows.size() == 0) return;
  const auto add = precision_ == Precision::float64   ? add_moments_in<double, double>
                   : arithmetic == Precision::float64 ? add_moments_in<double, float>
                                                      : add_moments_in<float, float>;
  add(*this, rows, shift, targets, sign, moments);
}

}  // namespace robustelm

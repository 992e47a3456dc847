#include "features/design.hpp"

#include "features/projector.hpp"
#include "kernels/gram.hpp"

namespace robustelm {
namespace {

constexpr Index kRoughMeanRows = 32;

// When float64 is summed in float32, rounds to a multiple of 2^-63, so that no product is
// subnormal: those are a hundred times slower.
template <class T, class Stored, class Value>
ROBUSTELM_INLINE Value flushed(const Value& value) {
  if constexpr (sizeof(T) < sizeof(Stored)) return (value + 0x1p-10) - 0x1p-10;
  return value;
}

// Writes sqrt(w) [h - shift, 1, target] for the Gram kernel, from features of type Stored.
template <class T, class Stored>
void add_moments_in(const Design& design, const WeightedRows& rows, const Vector& exact_shift,
                    const Matrix& targets, double sign, Matrix& moments) {
  using Wider = std::common_type_t<T, Stored>;  // the shift is taken off before any rounding
  constexpr Index kStep = kLanes<Wider>;
  const Index columns = design.columns();
  // Whole registers are written, since H's padding is zero; the last columns then overwrite some.
  Eigen::Matrix<Wider, Eigen::Dynamic, 1> shift(padded<Wider>(columns));
  shift.setZero().head(columns) = exact_shift.cast<Wider>();
  const auto write = [&](Index begin, Index count, PackedRows<T> packed) {
    const Index end = shift.size(), head = std::min(packed.panel_end(0), end);
    for (Index i = 0; i < count; ++i) {
      const Index row = rows.rows[begin + i];
      const Stored* features = design.row<Stored>(row);
      const Wider* shifts = shift.data();
      const double exact_root = std::sqrt(rows.weights[begin + i]);
      const Wider root = static_cast<Wider>(exact_root);
      const auto put = [&](auto batch, Index j, T* out) {
        using Values = decltype(batch);
        flushed<T, Stored>((Values::load(features + j) - Values::load(shifts + j)) * root)
            .store(out);
      };
      Index j = 0;
      for (; j < head; j += kStep) put(Batch<Wider>(), j, packed.at(i, 0) + j);
      T* out = packed.data + packed.panel_stride + i * kPanel<T>;
      for (; j + kPanel<T> <= end; j += kPanel<T>, out += packed.panel_stride) {
        put(Batch<Wider, kPanel<T> / kStep>(), j, out);
      }
      for (; j < end; j += kStep, out += kStep) put(Batch<Wider>(), j, out);
      *packed.at(i, columns) = flushed<T, Stored>(root);
      for (Index k = 0; k < targets.cols(); ++k) {
        *packed.at(i, columns + 1 + k) =
            static_cast<T>(flushed<T, Stored>(exact_root * targets(row, k)));
      }
    }
  };
  const RowAddresses source{design.row<Stored>(0), design.stride() * Index{sizeof(Stored)},
                            rows.rows.data()};
  add_gram<T>(design.runtime(), rows.size(), columns + 1 + targets.cols(), write, sign, moments,
              source);
}

}  // namespace

WeightedRows::WeightedRows(const Vector& all) {
  Index count = 0;
  for (Index i = 0; i < all.size(); ++i) count += all[i] > 0;
  rows.resize(count);
  weights.resize(count);
  for (Index i = 0, found = 0; found < count; ++i) {  // without a branch to mispredict
    rows[found] = i;
    weights[found] = all[i];
    found += all[i] > 0;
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
                        features + blocks.begin(block) * stride_, scratch[thread],
                        blocks.size * stride_);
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
  // One row at random from each equal share of the weight, so that no period in the rows' order can
  // bias them. They are summed about the first, so that a constant stays exact.
  const double share = weights.sum() / kRoughMeanRows;
  Random random(0);
  double place = 1;  // of the latest draw, within its share
  const auto next_gap = [&] {
    const double previous = std::exchange(place, random.uniform());
    return share * (1 - previous + place);
  };
  Vector origin, sum = Vector::Zero(columns_);
  double until_next = next_gap();
  const Blocks runs{rows_, kBlockRows};
  for (Index run = 0; run < runs.count() && share > 0; ++run) {
    const Index begin = runs.begin(run), count = runs.length(run);
    if (const double passed = weights.segment(begin, count).sum(); passed <= until_next) {
      until_next -= passed;
      continue;
    }
    for (Index i = begin; i < begin + count; ++i) {
      for (until_next -= weights[i]; until_next < 0; until_next += next_gap()) {
        with_scalar(precision_, [&](auto zero) {
          using Row = Eigen::Matrix<decltype(zero), Eigen::Dynamic, 1>;
          const Eigen::Map<const Row> drawn(row<decltype(zero)>(i), columns_);
          if (origin.size() == 0) origin = drawn.template cast<double>();
          sum += drawn.template cast<double>() - origin;
        });
      }
    }
  }
  if (origin.size() == 0) return Vector::Zero(columns_);
  const Vector mean = origin + sum / kRoughMeanRows;
  return precision_ == Precision::float32 ? mean.cast<float>().cast<double>() : mean;
}

void Design::add_moments(const WeightedRows& rows, const Vector& shift, const Matrix& targets,
                         double sign, Precision arithmetic, Matrix& moments) const {
  if (rows.size() == 0) return;
  with_scalar(arithmetic, [&](auto sum) {
    with_scalar(precision_, [&](auto stored) {
      add_moments_in<decltype(sum), decltype(stored)>(*this, rows, shift, targets, sign, moments);
    });
  });
}

}  // namespace robustelm

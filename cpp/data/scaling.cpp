#include "data/scaling.hpp"

#include <cmath>

#include "data/column_summary.hpp"
#include "kernels/simd.hpp"

namespace robustelm {

Scaling Scaling::identity(Index columns) {
  return {Vector::Zero(columns), Vector::Ones(columns), Vector::Constant(columns, -kInfinity),
          Vector::Constant(columns, kInfinity)};
}

template <class Source, class T>
bool Scaling::apply(const Source* row, T* out) const {
  using Lanes = Batch<double>;
  const Index columns = offset.size();
  if (columns < Lanes::kSize) {
    double zero = 0;
    for (Index j = 0; j < columns; ++j) {
      zero += row[j] * 0.0;
      out[j] = static_cast<T>(of(j, row[j]));
    }
    return zero == 0;
  }
  const double *offsets = offset.data(), *factors = factor.data();
  const double *lows = low.data(), *highs = high.data();
  Lanes zeros = 0.0;
  for (Index next = 0; next < columns; next += Lanes::kSize) {
    const Index j = std::min(next, columns - Lanes::kSize);  // the last register overlaps
    const Lanes x = Lanes::load(row + j);
    const Lanes scaled = (x - Lanes::load(offsets + j)) * Lanes::load(factors + j);
    at_most(at_least(scaled, Lanes::load(lows + j)), Lanes::load(highs + j)).store(out + j);
    zeros = zeros + x * 0.0;
  }
  return zeros.sum() == 0;
}

template bool Scaling::apply(const float*, float*) const;
template bool Scaling::apply(const float*, double*) const;
template bool Scaling::apply(const double*, float*) const;
template bool Scaling::apply(const double*, double*) const;

Scaling learn_scaling(const Runtime& runtime, ScalingKind kind, const Inputs& inputs,
                      const Vector& weights) {
  Scaling scaling = Scaling::identity(inputs.columns);
  if (kind == ScalingKind::none) return scaling;

  const ColumnSummary summary =
      summarise_columns(runtime, inputs, weights, kind == ScalingKind::robust);
  const Vector reach = summary.greatest / 2 - summary.least / 2;
  const bool minmax = kind == ScalingKind::minmax;
  scaling.offset = minmax ? Vector(summary.least + reach) : summary.mean;
  Vector spread = minmax ? reach : summary.deviation;
  if (kind == ScalingKind::robust) {
    scaling.offset = summary.median;
    const auto range = summary.quartile_range.array();
    spread = (range > 1e-12 * summary.median.array().abs()).select(range, spread.array());
  }

  // A float32 column's last bit can be data (a timestamp); a float64 column's is rounding.
  const double rounding = 4 * rounding_unit(Precision::float64);
  for (Index j = 0; j < inputs.columns; ++j) {
    const bool varies = reach[j] > rounding * std::abs(summary.greatest[j]) && spread[j] > 1e-300;
    scaling.factor[j] = varies ? 1 / spread[j] : 0;
  }
  return scaling;
}

}  // namespace robustelm

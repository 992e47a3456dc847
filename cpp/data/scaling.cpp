#include "data/scaling.hpp"

#include <cmath>

#include "data/column_summary.hpp"

namespace robustelm {

Scaling Scaling::identity(Index columns) {
  return {Vector::Zero(columns), Vector::Ones(columns), Vector::Constant(columns, -kInfinity),
          Vector::Constant(columns, kInfinity)};
}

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

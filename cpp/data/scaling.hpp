// The scaling of the inputs, one column at a time.
#pragma once

#include "data/inputs.hpp"
#include "kernels/vectors.hpp"

namespace robustelm {

enum class ScalingKind { none, standard, minmax, robust };

// z = clamp((x - offset) * factor, low, high), always computed in float64.
struct Scaling {
  Vector offset, factor, low, high;

  static Scaling identity(Index columns);

  double of(Index j, double x) const {
    return std::min(std::max((x - offset[j]) * factor[j], low[j]), high[j]);
  }

  // A whole row, to another place. False if it holds NaN or infinity.
  template <class Source, class T>
  bool apply(const Source* row, T* out) const {
    return ColumnMaps{offset.data(), factor.data(), low.data(), high.data(), offset.size()}.apply(
        row, out);
  }
};

// A column that is constant, to rounding, gets the factor 0: the fit knows nothing about it.
Scaling learn_scaling(const Runtime& runtime, ScalingKind kind, const Inputs& inputs,
                      const Vector& weights);

}  // namespace robustelm

// The scaling of the inputs, one column at a time.
#pragma once

#include "kernels/inputs.hpp"

namespace robustelm {

enum class ScalingKind { none, standard, minmax, robust };

// z = clamp((x - offset) * factor, low, high), always computed in float64.
struct Scaling {
  Vector offset, factor, low, high;

  static Scaling identity(Index columns);

  template <class T>
  void apply(const double* row, T* out) const {
    for (Index j = 0; j < offset.size(); ++j) {
      out[j] =
          static_cast<T>(std::min(std::max((row[j] - offset[j]) * factor[j], low[j]), high[j]));
    }
  }
};

// A column that is constant, to rounding, gets the factor 0: the fit knows nothing about it.
Scaling learn_scaling(const Runtime& runtime, ScalingKind kind, const Inputs& inputs,
                      const Vector& weights);

}  // namespace robustelm

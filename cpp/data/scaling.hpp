// The scaling of the inputs, one column at a time.
#pragma once

#include "data/inputs.hpp"

namespace robustelm {

enum class ScalingKind { none, standard, minmax, robust };

// z = clamp((x - offset) * factor, low, high), always computed in float64.
struct Scaling {
  Vector offset, factor, low, high;

  static Scaling identity(Index columns);

  double of(Index j, double x) const {
    return std::min(std::max((x - offset[j]) * factor[j], low[j]), high[j]);
  }

  // A whole row. False if it holds NaN or infinity.
  template <class Source, class T>
  bool apply(const Source* row, T* out) const {
    const double *offsets = offset.data(), *factors = factor.data();
    const double *lows = low.data(), *highs = high.data();
    const Index columns = offset.size();
    double zero = 0;
    _Pragma("omp simd reduction(+ : zero)") for (Index j = 0; j < columns; ++j) {
      zero += row[j] * 0.0;
      const double scaled = (row[j] - offsets[j]) * factors[j], least = lows[j], most = highs[j];
      const double raised = scaled < least ? least : scaled;
      out[j] = static_cast<T>(most < raised ? most : raised);
    }
    return zero == 0;
  }
};

// A column that is constant, to rounding, gets the factor 0: the fit knows nothing about it.
Scaling learn_scaling(const Runtime& runtime, ScalingKind kind, const Inputs& inputs,
                      const Vector& weights);

}  // namespace robustelm

// Short loops over consecutive values, for the steps that run them often. A result doesn't depend
// on where its values lie in memory.
#pragma once

#include "runtime/scalars.hpp"

namespace robustelm {

template <class T>
T dot(const T* a, const T* b, Index count);

// out += factor * values.
template <class T>
void add_multiple(T factor, const T* values, Index count, T* out);

bool are_zeros(const double* values, Index count);

// The sum of the scores whose value is at least `cut`.
double sum_from(double cut, const double* values, const double* scores, Index count);

// z = clamp((x - offset) * factor, low, high), for each column.
struct ColumnMaps {
  const double *offsets, *factors, *lows, *highs;
  Index columns;

  // In float64, to another place. False if the row holds NaN or infinity.
  template <class Source, class T>
  bool apply(const Source* row, T* out) const;
};

// For each column, with step = (x - origin) * reciprocal: the weighted sums of the step and of its
// square, and the extremes of x.
struct ColumnTotals {
  // Several rows at a time spare loads and stores of the totals, and get more of the bandwidth.
  static constexpr int kMostRows = 4;

  const double *origins, *reciprocals;
  double *sums, *squares, *leasts, *greatests;
  Index columns;

  void add(const double* const* rows, const double* weights, Index count) const;
};

}  // namespace robustelm

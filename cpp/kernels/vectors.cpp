#include "kernels/vectors.hpp"

#include <algorithm>

#include "kernels/simd/batch.hpp"

namespace robustelm {

template <class T>
T dot(const T* a, const T* b, Index count) {
  using Wide = Batch<T, 4>;
  Wide wide = T(0);
  Batch<T> narrow = T(0);
  Index i = 0;
  for (; i + Wide::kSize <= count; i += Wide::kSize)
    wide = wide + Wide::load(a + i) * Wide::load(b + i);
  for (; i + kLanes<T> <= count; i += kLanes<T>)
    narrow = narrow + Batch<T>::load(a + i) * Batch<T>::load(b + i);
  T sum = wide.sum() + narrow.sum();
  for (; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

template <class T>
ROBUSTELM_APART void add_multiple(T factor, const T* __restrict values, Index count,
                                  T* __restrict out) {
  for (Index i = 0; i < count; ++i) out[i] += factor * values[i];
}

template float dot(const float*, const float*, Index);
template double dot(const double*, const double*, Index);
template void add_multiple(float, const float*, Index, float*);
template void add_multiple(double, const double*, Index, double*);

bool are_zeros(const double* values, Index count) {
  return std::all_of(values, values + count, [](double value) { return value == 0; });
}

double sum_from(double cut, const double* values, const double* scores, Index count) {
  double sum = 0;
#pragma omp simd simdlen(32) reduction(+ : sum)
  for (Index i = 0; i < count; ++i) {
    const double own = scores[i];
    sum += values[i] >= cut ? own : 0;
  }
  return sum;
}

template <class Source, class T>
bool ColumnMaps::apply(const Source* row, T* out) const {
  using Values = Batch<double>;
  const auto [offset, factor, low, high, count] = *this;  // so that `out` can't alias them
  if (count < Values::kSize) {
    double zero = 0;
    for (Index j = 0; j < count; ++j) {
      zero += row[j] * 0.0;
      out[j] =
          static_cast<T>(std::min(std::max((row[j] - offset[j]) * factor[j], low[j]), high[j]));
    }
    return zero == 0;
  }
  Values zeros = 0.0;
  for (Index next = 0; next < count; next += Values::kSize) {
    const Index j = std::min(next, count - Values::kSize);  // the last register overlaps
    const Values x = Values::load(row + j);
    const Values scaled = (x - Values::load(offset + j)) * Values::load(factor + j);
    at_most(at_least(scaled, Values::load(low + j)), Values::load(high + j)).store(out + j);
    zeros = zeros + x * 0.0;
  }
  return zeros.sum() == 0;
}

template bool ColumnMaps::apply(const float*, float*) const;
template bool ColumnMaps::apply(const float*, double*) const;
template bool ColumnMaps::apply(const double*, float*) const;
template bool ColumnMaps::apply(const double*, double*) const;

void ColumnTotals::add(const double* const* rows, const double* weights, Index count) const {
  with_constant<kMostRows>(count, [rows, weights, own = *this](auto together) {
    _Pragma("omp simd") for (Index j = 0; j < own.columns; ++j) {
      double sum = own.sums[j], square = own.squares[j];
      double least = own.leasts[j], greatest = own.greatests[j];
      ROBUSTELM_UNROLL for (int i = 0; i < decltype(together)::value; ++i) {
        const double x = rows[i][j], step = (x - own.origins[j]) * own.reciprocals[j];
        sum += weights[i] * step;
        square += weights[i] * step * step;
        least = x < least ? x : least;
        greatest = x > greatest ? x : greatest;
      }
      own.sums[j] = sum, own.squares[j] = square, own.leasts[j] = least,
      own.greatests[j] = greatest;
    }
  });
}

}  // namespace robustelm

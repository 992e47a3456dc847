// H v and H' v on a few rows of H, each `stride` values long with zeros in its padding.
#pragma once

#include "kernels/simd.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {

inline constexpr int kRowGroup = 8;

// Where a prefetch puts its line. The first level is the quicker to read, but has too few misses in
// flight to keep main memory busy. The values are __builtin_prefetch's.
enum class Cache { second = 2, first = 3 };

// Walks through memory that is needed next, at the pace of the arithmetic on what is in cache.
template <int BytesPerStep, Cache Target = Cache::first>
class Prefetcher {
 public:
  Prefetcher(const void* start = nullptr, Index bytes = 0) {
    for (int i = 0; i < kStreams; ++i) {
      next_[i] = reinterpret_cast<std::uintptr_t>(start) + i * bytes / kStreams;
    }
  }

  ROBUSTELM_INLINE void step() {
    ROBUSTELM_UNROLL for (int byte = 0; byte < BytesPerStep; byte += kCacheLine) {
      const std::uintptr_t line = next_[0];
      __builtin_prefetch(reinterpret_cast<const void*>(line), 0, static_cast<int>(Target));
      ROBUSTELM_UNROLL for (int i = 1; i < kStreams; ++i) next_[i - 1] = next_[i];
      next_[kStreams - 1] = line + kCacheLine;
    }
  }

 private:
  // Four streams get more of main memory's bandwidth than one.
  static constexpr int kStreams = Target == Cache::first ? 1 : 4;
  std::uintptr_t next_[kStreams];
};

// The two kernels need every integer register for their addresses. Inlined, they would spill them.

// out[i * out_stride] = row i . vector + offset. A row's result doesn't depend on its neighbours.
template <int Rows, class T, class Out, class Ahead>
ROBUSTELM_APART void dot_group(const T* rows, Index stride, Index width, const T* vector,
                               double offset, Out* out, Index out_stride, Ahead& callers) {
  Ahead ahead = callers;
  Batch<T> sums[Rows];
  ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) sums[i] = T(0);
  for (Index j = 0; j < width; j += kLanes<T>) {
    ahead.step();
    const auto factor = Batch<T>::load(vector + j);
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) {
      sums[i] = sums[i] + Batch<T>::load(rows + i * stride + j) * factor;
    }
  }
  callers = ahead;
  ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) {
    out[i * out_stride] = static_cast<Out>(sums[i].sum() + offset);
  }
}

// sums += the sum over i of factors[i * factor_stride] * row i.
template <int Rows, class T, class Ahead>
ROBUSTELM_APART void add_group(const T* rows, Index stride, Index width, const double* factors,
                               Index factor_stride, T* sums, Ahead& callers) {
  Ahead ahead = callers;
  Batch<T> factor[Rows];
  ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) factor[i] = T(factors[i * factor_stride]);
  for (Index j = 0; j < width; j += kLanes<T>) {
    ahead.step();
    Batch<T> halves[2] = {Batch<T>::load(sums + j), Batch<T>::load(rows + j) * factor[0]};
    ROBUSTELM_UNROLL for (int i = 1; i < Rows; ++i) {
      halves[i % 2] = halves[i % 2] + Batch<T>::load(rows + i * stride + j) * factor[i];
    }
    (halves[0] + halves[1]).store(sums + j);
  }
  callers = ahead;
}

// Calls `body` with a group's size, as a constant, its first row and the step between its rows:
// whole groups, then single rows. Each group takes the rows that follow those of the group before,
// so that the processor sees a few long streams and not many short ones.
template <class Body>
ROBUSTELM_INLINE void for_each_group(Index count, const Body& body) {
  const Index groups = count / kRowGroup;
  for (Index i = 0; i < groups; ++i) body(std::integral_constant<int, kRowGroup>{}, i, groups);
  for (Index i = groups * kRowGroup; i < count; ++i) body(std::integral_constant<int, 1>{}, i, 1);
}

template <class T, class Out, class Ahead>
ROBUSTELM_INLINE void dot_rows(const T* rows, Index stride, Index count, const T* vector,
                               double offset, Out* out, Index out_stride, Ahead& ahead) {
  for_each_group(count, [&](auto size, Index i, Index step) {
    dot_group<size>(rows + i * stride, step * stride, stride, vector, offset, out + i * out_stride,
                    step * out_stride, ahead);
  });
}

template <class T, class Ahead>
ROBUSTELM_INLINE void add_rows(const T* rows, Index stride, Index count, const double* factors,
                               Index factor_stride, T* sums, Ahead& ahead) {
  for_each_group(count, [&](auto size, Index i, Index step) {
    add_group<size>(rows + i * stride, step * stride, stride, factors + i * factor_stride,
                    step * factor_stride, sums, ahead);
  });
}

}  // namespace robustelm

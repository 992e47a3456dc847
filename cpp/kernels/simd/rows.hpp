// H v and H' v on a few rows of H, each `stride` values long with zeros in its padding.
#pragma once

#include "kernels/simd/batch.hpp"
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

// out[i * out_stride + k] = row i . vector k + offsets[k], for vectors that lie `width` apart. A
// result doesn't depend on its neighbours.
template <int Rows, int Vectors, class T, class Out, class Ahead>
ROBUSTELM_APART void dot_group(const T* rows, Index stride, Index width, const T* vectors,
                               const double* offsets, Out* out, Index out_stride, Ahead& callers) {
  Ahead ahead = callers;
  Batch<T> sums[Vectors][Rows];
  ROBUSTELM_UNROLL for (int k = 0; k < Vectors; ++k) {
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) sums[k][i] = T(0);
  }
  for (Index j = 0; j < width; j += kLanes<T>) {
    ahead.step();
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) {
      const auto values = Batch<T>::load(rows + i * stride + j);
      ROBUSTELM_UNROLL for (int k = 0; k < Vectors; ++k) {
        sums[k][i] = sums[k][i] + values * Batch<T>::load(vectors + k * width + j);
      }
    }
  }
  callers = ahead;
  ROBUSTELM_UNROLL for (int k = 0; k < Vectors; ++k) {
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) {
      out[i * out_stride + k] = static_cast<Out>(sums[k][i].sum() + offsets[k]);
    }
  }
}

// Sum k += the sum over i of factors[i * factor_stride + k] * row i, for sums `width` apart.
template <int Rows, int Vectors, class T, class Ahead>
ROBUSTELM_APART void add_group(const T* rows, Index stride, Index width, const double* factors,
                               Index factor_stride, T* sums, Ahead& callers) {
  Ahead ahead = callers;
  Batch<T> factor[Vectors][Rows];
  ROBUSTELM_UNROLL for (int k = 0; k < Vectors; ++k) {
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) factor[k][i] =
        T(factors[i * factor_stride + k]);
  }
  for (Index j = 0; j < width; j += kLanes<T>) {
    ahead.step();
    Batch<T> halves[Vectors][2];
    ROBUSTELM_UNROLL for (int k = 0; k < Vectors; ++k) {
      halves[k][0] = Batch<T>::load(sums + k * width + j);
      halves[k][1] = Batch<T>::load(rows + j) * factor[k][0];
    }
    ROBUSTELM_UNROLL for (int i = 1; i < Rows; ++i) {
      const auto values = Batch<T>::load(rows + i * stride + j);
      ROBUSTELM_UNROLL for (int k = 0; k < Vectors; ++k) {
        halves[k][i % 2] = halves[k][i % 2] + values * factor[k][i];
      }
    }
    ROBUSTELM_UNROLL for (int k = 0; k < Vectors; ++k) {
      (halves[k][0] + halves[k][1]).store(sums + k * width + j);
    }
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

// Calls `body` with how many vectors share one read of the rows, as a constant, and the first one.
template <class Body>
ROBUSTELM_INLINE void for_each_read(Index vectors, const Body& body) {
  constexpr int kMostShared =
      kTileRows * kTileVectors >= 2 * kRowGroup ? 2 : 1;  // by the registers
  for (Index k = 0; k < vectors; k += kMostShared) {
    with_constant<kMostShared>(vectors - k, [&](auto shared) { body(shared, k); });
  }
}

// out = rows * coef' + offsets, as count x outputs. `coef` is outputs x stride.
template <class T, class Out, class Ahead>
ROBUSTELM_INLINE void dot_rows(const T* rows, Index stride, Index count, const T* coef,
                               const double* offsets, Index outputs, Out* out, Ahead& ahead) {
  for_each_read(outputs, [&](auto shared, Index k) {
    for_each_group(count, [&](auto size, Index i, Index step) {
      dot_group<size, decltype(shared)::value>(rows + i * stride, step * stride, stride,
                                               coef + k * stride, offsets + k,
                                               out + i * outputs + k, step * outputs, ahead);
    });
  });
}

// sums += factors' * rows, as outputs x stride. `factors` is count x outputs.
template <class T, class Ahead>
ROBUSTELM_INLINE void add_rows(const T* rows, Index stride, Index count, const double* factors,
                               Index outputs, T* sums, Ahead& ahead) {
  for_each_read(outputs, [&](auto shared, Index k) {
    for_each_group(count, [&](auto size, Index i, Index step) {
      add_group<size, decltype(shared)::value>(rows + i * stride, step * stride, stride,
                                               factors + i * outputs + k, step * outputs,
                                               sums + k * stride, ahead);
    });
  });
}

}  // namespace robustelm

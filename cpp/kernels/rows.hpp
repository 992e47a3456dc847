// H v and H' v on a few rows of H, each `stride` values long with zeros in its padding.
#pragma once

#include "kernels/simd.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {

inline constexpr int kRowGroup = 8;

// Walks through memory that is needed next, at the pace of the arithmetic on what is in cache. It
// takes both halves at once, because two streams get more of the bandwidth than one.
template <int BytesPerStep>
struct Prefetcher {
  std::uintptr_t next = 0, half = 0;

  ROBUSTELM_INLINE void step() {
    ROBUSTELM_UNROLL for (int byte = 0; byte < BytesPerStep / 2; byte += kCacheLine) {
      __builtin_prefetch(reinterpret_cast<const void*>(next + byte), 0, 2);
      __builtin_prefetch(reinterpret_cast<const void*>(next + byte + half), 0, 2);
    }
    next += BytesPerStep / 2;
  }
};

// out[i * out_stride] = row i . vector + offset. A row's result doesn't depend on its neighbours.
template <int Rows = kRowGroup, class T, class Out, class Ahead>
ROBUSTELM_INLINE void dot_rows(const T* rows, Index stride, Index count, const T* vector,
                               double offset, Out* out, Index out_stride, Ahead& ahead) {
  for (; count >= Rows; count -= Rows, rows += Rows * stride, out += Rows * out_stride) {
    Batch<T> sums[Rows];
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) sums[i] = T(0);
    for (Index j = 0; j < stride; j += kLanes<T>) {
      ahead.step();
      const auto factor = Batch<T>::load(vector + j);
      ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) {
        sums[i] = sums[i] + Batch<T>::load(rows + i * stride + j) * factor;
      }
    }
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) {
      out[i * out_stride] = static_cast<Out>(sums[i].sum() + offset);
    }
  }
  if constexpr (Rows > 1) dot_rows<1>(rows, stride, count, vector, offset, out, out_stride, ahead);
}

// sums += the sum over i of factors[i * factor_stride] * row i.
template <int Rows = kRowGroup, class T, class Ahead>
ROBUSTELM_INLINE void add_rows(const T* rows, Index stride, Index count, const double* factors,
                               Index factor_stride, T* sums, Ahead& ahead) {
  for (; count >= Rows; count -= Rows, rows += Rows * stride, factors += Rows * factor_stride) {
    Batch<T> factor[Rows];
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) factor[i] = T(factors[i * factor_stride]);
    for (Index j = 0; j < stride; j += kLanes<T>) {
      ahead.step();
      Batch<T> halves[2] = {Batch<T>::load(sums + j), Batch<T>::load(rows + j) * factor[0]};
      ROBUSTELM_UNROLL for (int i = 1; i < Rows; ++i) {
        halves[i % 2] = halves[i % 2] + Batch<T>::load(rows + i * stride + j) * factor[i];
      }
      (halves[0] + halves[1]).store(sums + j);
    }
  }
  if constexpr (Rows > 1) add_rows<1>(rows, stride, count, factors, factor_stride, sums, ahead);
}

}  // namespace robustelm

// The one register-blocked product behind the projection, the Gram matrix and the factorisation.
#pragma once

#include "kernels/simd.hpp"

namespace robustelm {

// Rows x Vectors registers of sums.
template <class T, int Rows = kTileRows, int Vectors = kTileVectors>
struct Tile {
  using Row = Batch<T, Vectors>;

  Row rows[Rows];

  ROBUSTELM_INLINE Tile() { ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) rows[i] = T(0); }

  ROBUSTELM_INLINE Tile(const T* source, Index stride) {
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) rows[i] = Row::load(source + i * stride);
  }

  // Row i gains the sum over k < depth of a[i * a_row + k * a_step] times row k of `panel`.
  ROBUSTELM_INLINE void add_products(Index depth, const T* a, Index a_row, Index a_step,
                                     const T* panel) {
    _Pragma("GCC unroll 4") for (Index k = 0; k < depth; ++k) {
      const Row b = Row::load(panel + k * kPanel<T>);
      ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) {
        rows[i] = rows[i] + b * a[i * a_row + k * a_step];
      }
    }
  }

  ROBUSTELM_INLINE void store(T* target, Index stride) const {
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) rows[i].store(target + i * stride);
  }
};

}  // namespace robustelm

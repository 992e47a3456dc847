// The one register-blocked product behind the projection, the Gram matrix and the factorisation.
#pragma once

#include "kernels/simd/batch.hpp"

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

  // The same, but calls `fetch` with 0, 1, 2... between stretches, to ask for a little memory.
  template <class Fetch>
  ROBUSTELM_INLINE void add_products(Index depth, const T* a, Index a_row, Index a_step,
                                     const T* panel, const Fetch& fetch) {
    constexpr Index kStretch = 16;
    for (Index pause = 0; depth >= kStretch; depth -= kStretch) {
      fetch(pause++);
      add_products(kStretch, a, a_row, a_step, panel);
      a += kStretch * a_step;
      panel += kStretch * kPanel<T>;
    }
    add_products(depth, a, a_row, a_step, panel);
  }

  ROBUSTELM_INLINE void store(T* target, Index stride) const {
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) rows[i].store(target + i * stride);
  }
};

}  // namespace robustelm

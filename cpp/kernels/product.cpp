#include "kernels/product.hpp"

#include <algorithm>

#include "kernels/simd/lookahead.hpp"
#include "kernels/simd/tile.hpp"
#include "kernels/vectors.hpp"

namespace robustelm {
namespace {

// The rows of a panel that stay in the first-level cache while a block's tiles use them.
constexpr Index kProductDepth = 192;

// out = start + a * panel. A `start_stride` of 0 repeats one row.
template <class T, int Vectors>
void multiply_panel(const T* a, Index a_stride, Index count, const T* panel, Index depth,
                    const T* start, Index start_stride, T* out, Index out_stride, Lookahead ahead) {
  Index i = 0;
  const auto multiply_tiles = [&](auto rows) {
    for (; i + rows <= count; i += rows) {
      Tile<T, decltype(rows)::value, Vectors> tile(start + i * start_stride, start_stride);
      tile.add_products(depth, a + i * a_stride, a_stride, 1, panel, [&](Index) { ahead.step(); });
      tile.store(out + i * out_stride, out_stride);
    }
  };
  multiply_tiles(std::integral_constant<int, kTileRows>{});
  multiply_tiles(std::integral_constant<int, 1>{});
}

// The same sums for one row, whose few products wouldn't repay setting up the tiles.
template <class T>
ROBUSTELM_INLINE void multiply_row(const T* a, const T* panel, Index depth, Index columns, T* out) {
  with_constant<kTileVectors>(ceil_div(columns, kLanes<T>), [&](auto vectors) {
    Tile<T, 1, vectors> tile(panel, 0);
    tile.add_products(depth, a, 0, 1, panel + kPanel<T>);
    tile.store(out, 0);
  });
}

}  // namespace

template <class T>
PackedMatrix<T>::PackedMatrix(Rows<const double> matrix, const double* bias)
    : rows_(matrix.count),
      columns_(matrix.columns),
      panels_((rows_ + 1) * round_up(columns_, kPanel<T>)) {
  for (Index first = 0; first < columns_; first += kPanel<T>) {
    const Index width = std::min(kPanel<T>, columns_ - first);
    Index depth = rows_;
    while (depth > 0 && are_zeros(matrix[depth - 1] + first, width)) --depth;
    depths_.push_back(depth);

    T* panel = panels_.data() + first * (rows_ + 1);
    std::fill_n(panel, (depth + 1) * kPanel<T>, T(0));
    if (bias) std::copy_n(bias + first, width, panel);
    for (Index k = 0; k < depth; ++k) {
      std::copy_n(matrix[k] + first, width, panel + (k + 1) * kPanel<T>);
    }
  }
}

template <class T>
void PackedMatrix<T>::multiply(const T* a, Index a_stride, Index count, T* out,
                               Index out_stride) const {
  if (count == 1) {
    for (Index first = 0; first < columns_; first += kPanel<T>) {
      multiply_row(a, panels_.data() + first * (rows_ + 1), depths_[first / kPanel<T>],
                   columns_ - first, out + first);
    }
    return;
  }
  for (Index k = 0; k == 0 || k < rows_; k += kProductDepth) {
    for (Index first = 0; first < columns_; first += kPanel<T>) {
      const Index depth = std::min(kProductDepth, depths_[first / kPanel<T>] - k);
      if (k > 0 && depth <= 0) continue;
      const T* bias = panels_.data() + first * (rows_ + 1);
      // The panel to the right, or the first panel's next rows.
      const T* next = first + kPanel<T> < columns_ ? bias + (rows_ + 1 + k) * kPanel<T>
                                                   : panels_.data() + (k + depth) * kPanel<T>;
      const Lookahead ahead(next, cached() ? 0 : (depth + 1) * kPanel<T> * sizeof(T));
      with_constant<kTileVectors>(ceil_div(columns_ - first, kLanes<T>), [&](auto vectors) {
        multiply_panel<T, vectors>(a + k, a_stride, count, bias + (k + 1) * kPanel<T>, depth,
                                   k == 0 ? bias : out + first, k == 0 ? 0 : out_stride,
                                   out + first, out_stride, ahead);
      });
    }
  }
}

template <class T>
void PackedMatrix<T>::add_rows(const Index* ids, const T* values, Index count, T* out) const {
  for (Index first = 0; first < columns_; first += kPanel<T>) {
    const T* rows = panels_.data() + first * (rows_ + 1) + kPanel<T>;
    // The same rows of the panel to the right are fetched meanwhile.
    const T* next = rows + (first + kPanel<T> < columns_) * kPanel<T> * (rows_ + 1);
    const Index depth = depths_[first / kPanel<T>];
    with_constant<kTileVectors>(ceil_div(columns_ - first, kLanes<T>), [&](auto vectors) {
      using Row = Batch<T, vectors>;
      Row sum = Row::load(out + first);
      for (Index k = 0; k < count; ++k) {
        ROBUSTELM_UNROLL for (Index j = 0; j < kPanel<T>; j += kCacheLine / sizeof(T)) {
          __builtin_prefetch(next + ids[k] * kPanel<T> + j, 0, 2);
        }
        if (ids[k] < depth) sum = sum + Row::load(rows + ids[k] * kPanel<T>) * values[k];
      }
      sum.store(out + first);
    });
  }
}

template class PackedMatrix<float>;
template class PackedMatrix<double>;

}  // namespace robustelm

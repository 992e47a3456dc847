#include "kernels/gram.hpp"

#include "kernels/product.hpp"
#include "kernels/tile.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {
namespace {

// About this much is packed between two meetings of the threads.
constexpr Index kPackedBytes = 1 << 20;

template <class T, int Vectors>
void add_tile(Index depth, const T* a, const T* b, double sign, double* sums, Index stride) {
  using Sums = Batch<double, Vectors * sizeof(double) / sizeof(T)>;
  ROBUSTELM_UNROLL for (int i = 0; i < kTileRows; ++i) {
    ROBUSTELM_UNROLL for (Index j = 0; j < Sums::kSize + 7; j += 8) {
      __builtin_prefetch(sums + i * stride + j, 1);
    }
  }
  Tile<T, kTileRows, Vectors> tile;
  tile.add_products(depth, a, 1, kPanel<T>, b);
  T products[kTileRows * Sums::kSize];
  tile.store(products, Sums::kSize);
  ROBUSTELM_UNROLL for (int i = 0; i < kTileRows; ++i) {
    double* row = sums + i * stride;
    (Sums::load(row) + Sums::load(products + i * Sums::kSize) * sign).store(row);
  }
}

// Adds to one panel's rows of the Gram matrix, from the diagonal to the right edge.
template <class T>
void add_strip(PackedRows<T> packed, Index begin, Index depth, Index top, Index columns,
               double sign, Matrix& gram) {
  const Index bottom = std::min(top + kPanel<T>, columns);
  for (Index left = top; left < columns; left += kPanel<T>) {
    const Index right = std::min(left + kPanel<T>, columns);
    for (Index i = top; i < bottom; i += kTileRows) {
      const Index j = std::max(left, i / kLanes<T> * kLanes<T>);
      with_constant<kTileVectors>(ceil_div(right - j, kLanes<T>), [&](auto vectors) {
        add_tile<T, vectors>(depth, packed.at(begin, i), packed.at(begin, j), sign, &gram(i, j),
                             gram.cols());
      });
    }
  }
}

}  // namespace

Matrix zero_gram(Index columns) {
  Matrix gram(round_up(columns, kTileRows), padded<float>(columns));
  advise_huge_pages(gram.data(), gram.size() * sizeof(double));
  gram.setZero();
  return gram;
}

// Threads share the packed rows and split the result, not the rows: memory stays at one matrix,
// and each entry is summed in the same order at any thread count.
template <class T>
void add_gram(const Runtime& runtime, Index rows, Index columns, RowWriter<T> write, double sign,
              Matrix& gram) {
  const Index strips = ceil_div(columns, kPanel<T>), width = strips * kPanel<T>;
  const Blocks rounds{rows, round_up(kPackedBytes / (width * sizeof(T)) + 1, kGramDepth)};
  // The odd cache line keeps the panels from competing for the same cache sets.
  const Index panel_stride = rounds.length(0) * kPanel<T> + kCacheLine / sizeof(T);
  const Buffer<T> storage(strips * panel_stride);
  const PackedRows<T> packed{storage.data(), panel_stride};
  std::fill_n(packed.at(0, width - kPanel<T>), panel_stride, T(0));

  for (Index round = 0; round < rounds.count(); ++round) {
    const Blocks blocks{rounds.length(round), kBlockRows}, slices{blocks.rows, kGramDepth};
    const double flops = 1.0 * blocks.rows * width * width;
    runtime.run(runtime.threads_for(blocks.count(), flops), blocks.count(), [&](Index block, int) {
      write(rounds.begin(round) + blocks.begin(block), blocks.length(block),
            {packed.at(blocks.begin(block), 0), panel_stride});
    });
    const auto add = [&](Index strip, int) {
      for (Index slice = 0; slice < slices.count(); ++slice) {
        add_strip(packed, slices.begin(slice), slices.length(slice), strip * kPanel<T>, columns,
                  sign, gram);
      }
    };
    runtime.run(runtime.threads_for(strips, flops), strips, add, Schedule::in_order);
  }
}

template void add_gram(const Runtime&, Index, Index, RowWriter<float>, double, Matrix&);
template void add_gram(const Runtime&, Index, Index, RowWriter<double>, double, Matrix&);

}  // namespace robustelm

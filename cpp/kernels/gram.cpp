#include "kernels/gram.hpp"

#include "kernels/product.hpp"
#include "kernels/tile.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {
namespace {

// The rows that a tile sums at a time: more in float32, whose sums cost more to move to the total.
// A wide total is out of cache, so processors with room for longer slices visit it less often.
template <class T>
constexpr Index slice_rows(Index columns) {
  if (sizeof(T) == sizeof(float)) return kGramDepth;
  return kVectorBytes == 64 && columns > 512 ? 384 : 128;
}

// A multiple of every panel's width.
constexpr Index kBandColumns = 192, kBandsPerThread = 4;

// Threads that share packed rows meet after about this much of them.
constexpr Index kSharedBytes = 1 << 20;

// Parts of the rows are summed apart. They are long enough to repay adding up their matrices.
constexpr Index kFewestPartRows = 128, kMostPartRows = 4096;
// Threads get a matrix each if those are small, or if they are few and can be interrupted in time.
constexpr Index kSmallMatricesBytes = 32 << 20, kFewThreads = 4, kMostPrivateColumns = 2048;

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

// Adds to rows top to bottom of the Gram matrix, from the diagonal to the right edge. Their own
// panels stay in the second-level cache while each other panel passes by once.
template <class T>
void add_band(PackedRows<T> packed, Index begin, Index depth, Index top, Index bottom,
              Index columns, double sign, Matrix& gram) {
  for (Index left = top; left < columns; left += kPanel<T>) {
    const Index right = std::min(left + kPanel<T>, columns);
    for (Index i = top; i < std::min(bottom, right); i += kTileRows) {
      const Index j = std::max(left, i / kLanes<T> * kLanes<T>);
      with_constant<kTileVectors>(ceil_div(right - j, kLanes<T>), [&](auto vectors) {
        add_tile<T, vectors>(depth, packed.at(begin, i), packed.at(begin, j), sign, &gram(i, j),
                             gram.cols());
      });
    }
  }
}

// Threads share the packed rows and split the result, so each entry is summed in one order.
template <class T>
void add_part(const Runtime& runtime, Index first, Index rows, Index columns, RowWriter<T> write,
              double sign, Matrix& gram) {
  const Index strips = ceil_div(columns, kPanel<T>), width = strips * kPanel<T>;
  const int threads = runtime.threads_for(strips, 1.0 * rows * width * width);
  const bool shared = threads > 1;
  const Index depth = slice_rows<T>(columns);
  const Index band_strips = shared ? ceil_div(strips, kBandsPerThread * threads) : strips;
  const Blocks bands{columns, std::min(band_strips * kPanel<T>, kBandColumns)};
  const Blocks rounds{rows, round_up(shared ? kSharedBytes / (width * sizeof(T)) + 1 : 1, depth)};
  // The odd cache line keeps the panels from competing for the same cache sets.
  const Index panel_stride = rounds.length(0) * kPanel<T> + kCacheLine / sizeof(T);
  const Buffer<T> storage(strips * panel_stride);
  const PackedRows<T> packed{storage.data(), panel_stride};
  std::fill_n(packed.at(0, width - kPanel<T>), panel_stride, T(0));

  for (Index round = 0; round < rounds.count(); ++round) {
    const Blocks blocks{rounds.length(round), kBlockRows}, slices{blocks.rows, depth};
    const double flops = 1.0 * blocks.rows * width * width;
    runtime.run(runtime.threads_for(blocks.count(), flops), blocks.count(), [&](Index block, int) {
      write(first + rounds.begin(round) + blocks.begin(block), blocks.length(block),
            {packed.at(blocks.begin(block), 0), panel_stride});
    });
    const auto add = [&](Index band, int) {
      for (Index slice = 0; slice < slices.count(); ++slice) {
        add_band(packed, slices.begin(slice), slices.length(slice), bands.begin(band),
                 bands.begin(band) + bands.length(band), columns, sign, gram);
      }
    };
    runtime.run(runtime.threads_for(bands.count(), flops), bands.count(), add, Schedule::in_order);
  }
}

// A power of two of them, so that the usual thread counts get equal shares.
Blocks parts_of(Index rows) {
  Index count = rows < 2 * kFewestPartRows ? 1 : 2;
  while (rows > count * kMostPartRows) count *= 2;
  return {rows, ceil_div(rows, count)};
}

// What tiles write of a row: from a little left of the diagonal on.
auto upper_row(Matrix& gram, Index row) {
  return gram.row(row).tail(gram.cols() - row / kLanes<float> * kLanes<float>);
}

Matrix uninitialised_gram(Index columns) {
  Matrix gram(round_up(columns, kTileRows), padded<float>(columns));
  advise_huge_pages(gram.data(), gram.size() * sizeof(double));
  return gram;
}

}  // namespace

Matrix zero_gram(Index columns) {
  Matrix gram = uninitialised_gram(columns);
  gram.setZero();
  return gram;
}

// The parts depend on the shape alone and are added in order. Whether threads take a part each,
// which keeps their caches apart, or share one, which saves memory, the bits are the same.
template <class T>
void add_gram(const Runtime& runtime, Index rows, Index columns, RowWriter<T> write, double sign,
              Matrix& gram) {
  const Blocks parts = parts_of(rows);
  if (parts.count() == 1) return add_part(runtime, 0, rows, columns, write, sign, gram);

  const int threads = runtime.threads_for(rows, 1.0 * rows * gram.size());
  const bool affordable = threads * gram.size() * Index{sizeof(double)} <= kSmallMatricesBytes ||
                          (threads <= kFewThreads && columns <= kMostPrivateColumns);
  std::vector<Matrix> sums(affordable && threads <= parts.count() ? threads : 1);
  const Blocks waves{parts.count(), static_cast<Index>(sums.size())}, bands{columns, 16};
  for (Index wave = 0; wave < waves.count(); ++wave) {
    const auto sum_part = [&](const Runtime& team, Index place) {
      const Index part = waves.begin(wave) + place;
      Matrix& sum = part == 0 ? gram : sums[place];
      if (sum.size() == 0) sum = uninitialised_gram(columns);
      for (Index row = 0; part > 0 && row < sum.rows(); ++row) upper_row(sum, row).setZero();
      add_part(team, parts.begin(part), parts.length(part), columns, write, sign, sum);
    };
    const int count = static_cast<int>(waves.length(wave));
    if (count == 1) {
      sum_part(runtime, 0);
    } else {
      runtime.run(count, count, [&](Index place, int) { sum_part(Runtime(), place); });
    }
    const auto merge_band = [&](Index band, int) {
      for (Index row = bands.begin(band), end = row + bands.length(band); row < end; ++row) {
        for (int place = wave == 0; place < count; ++place) {
          upper_row(gram, row) += upper_row(sums[place], row);
        }
      }
    };
    runtime.run(runtime.threads_for(bands.count(), 4.0 * count * gram.size()), bands.count(),
                merge_band, Schedule::in_order);
  }
}

template void add_gram(const Runtime&, Index, Index, RowWriter<float>, double, Matrix&);
template void add_gram(const Runtime&, Index, Index, RowWriter<double>, double, Matrix&);

}  // namespace robustelm

#include "kernels/gram.hpp"

#include <cmath>

#include "kernels/product.hpp"
#include "kernels/simd/lookahead.hpp"
#include "kernels/simd/tile.hpp"
#include "kernels/vectors.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {
namespace {

// Rows stored as panels, so that the product reads memory in order.
template <class T>
struct PackedRows {
  T* data;
  Index panel_stride;
  // Places left empty before column 0. A narrow panel is slow, and the first panel is the
  // one that the upper triangle uses least.
  Index indent;

  // The first column of the next panel. Values are consecutive up to there.
  Index panel_end(Index column) const { return round_up(column + indent + 1, kPanel<T>) - indent; }

  T* at(Index row, Index column) const {
    const Index place = column + indent;
    return data + place / kPanel<T> * panel_stride + row * kPanel<T> + place % kPanel<T>;
  }
};

// Writes rows begin to begin + count as rows 0 to count of the target.
template <class T>
using RowWriter = Callback<void(Index begin, Index count, PackedRows<T> target)>;

// The rows that a tile sums at a time. More where moving its sums to the total is dear: from
// float32, or to a matrix that is too large for the second-level cache.
template <class T>
Index slice_rows(Index columns) {
  return sizeof(T) == sizeof(float) ? kGramDepth : columns > 512 ? 192 : 128;
}

// A larger slice's source would push the slice itself out of the cache.
constexpr Index kMostFetchedBytes = 512 << 10;

// A multiple of every panel's width.
constexpr Index kBandColumns = 240, kBandsPerThread = 4;

// A round number of features leaves two columns over: the intercept's and the target's.
constexpr int kMostEdgeColumns = kTileRows / 2;

// Threads that share packed rows meet after about this much of them.
constexpr Index kSharedBytes = 1 << 20;

// A few rows don't repay moving a matrix this small from one thread's cache to another's, and back.
constexpr Index kMostCachedColumns = 256;

// Parts of the rows are summed apart. They are long enough to repay adding up their matrices.
constexpr Index kFewestPartRows = 128, kMostPartRows = 4096;
// Threads get a matrix each if those are small, or if they are few and can be interrupted in time.
constexpr Index kSmallMatricesBytes = 32 << 20, kFewThreads = 4, kMostPrivateColumns = 2048;

template <class T, int Vectors>
void add_tile(Index depth, const T* a, const T* b, double sign, double* sums, Index stride,
              Lookahead& ahead) {
  using Sums = Batch<double, Vectors * sizeof(double) / sizeof(T)>;
  Tile<T, kTileRows, Vectors> tile;
  tile.add_products(depth, a, 1, kPanel<T>, b, [&](Index pause) {
    ahead.step();
    if (pause >= kTileRows) return;
    const double* row = sums + pause * stride;
    ROBUSTELM_UNROLL for (Index j = 0; j < Sums::kSize; j += 8) __builtin_prefetch(row + j, 1);
    if (kVectorBytes < kCacheLine) __builtin_prefetch(row + Sums::kSize - 1, 1);
  });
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
              Index columns, double sign, Rows<double> gram, Lookahead& ahead) {
  for (Index left = top, right; left < columns; left = right) {
    right = std::min(packed.panel_end(left), columns);
    for (Index i = top; i < std::min(bottom, right); i += kTileRows) {
      const Index j = std::max(left, i / kLanes<T> * kLanes<T>);
      with_constant<kTileVectors>(ceil_div(right - j, kLanes<T>), [&](auto vectors) {
        add_tile<T, vectors>(depth, packed.at(begin, i), packed.at(begin, j), sign, gram[i] + j,
                             gram.stride, ahead);
      });
    }
  }
}

// The same for the columns from `edge` on, which are too few to be worth a register. The two sides
// of the product change places, so that they take a tile's rows.
template <class T, int Columns>
void add_edge(PackedRows<T> packed, Index begin, Index depth, Index top, Index bottom, Index edge,
              double sign, Rows<double> gram) {
  for (Index i = top, end; i < bottom; i = end) {
    end = std::min(packed.panel_end(i), bottom);
    with_constant<kTileVectors>(ceil_div(end - i, kLanes<T>), [&](auto vectors) {
      Tile<T, Columns, vectors> tile;
      tile.add_products(depth, packed.at(begin, edge), 1, kPanel<T>, packed.at(begin, i));
      T products[Columns * kPanel<T>] = {};
      tile.store(products, kPanel<T>);
      for (Index k = 0; k < end - i; ++k) {
        ROBUSTELM_UNROLL for (int j = 0; j < Columns; ++j) {
          gram[i + k][edge + j] += sign * products[j * kPanel<T> + k];
        }
      }
    });
  }
}

// Threads share the packed rows and split the result, so each entry is summed in one order.
template <class T>
void add_part(const Runtime& runtime, Index first, Index rows, Index columns, RowWriter<T> write,
              const RowAddresses& source, double sign, Rows<double> gram) {
  // Neither a register nor a tile's rows may straddle two panels.
  constexpr Index kStep = std::max<Index>(kLanes<T>, kTileRows);
  const Index edge = columns % kStep <= kMostEdgeColumns ? columns / kStep * kStep : columns;
  const Index indent = round_up(edge, kPanel<T>) - round_up(edge, kStep);
  const Index strips = ceil_div(indent + columns, kPanel<T>), width = strips * kPanel<T>;
  const bool stays = rows < kFewestPartRows && columns <= kMostCachedColumns;
  const int threads = stays ? 1 : runtime.threads_for(strips, 1.0 * rows * width * width);
  const bool shared = threads > 1;
  const Index depth = slice_rows<T>(columns);
  const Index band_strips = shared ? ceil_div(strips, kBandsPerThread * threads) : strips;
  const Blocks bands{indent + columns, std::min(band_strips * kPanel<T>, kBandColumns)};
  const Blocks rounds{rows, round_up(shared ? kSharedBytes / (width * sizeof(T)) + 1 : 1, depth)};
  // The odd cache line keeps the panels from competing for the same cache sets.
  const Index panel_stride = rounds.length(0) * kPanel<T> + kCacheLine / sizeof(T);
  const Buffer<T> storage(strips * panel_stride);
  const PackedRows<T> packed{storage.data(), panel_stride, indent};
  std::fill_n(packed.data + (strips - 1) * panel_stride, panel_stride, T(0));

  const bool fetch = !shared && source.ids && depth * source.bytes <= kMostFetchedBytes;
  for (Index round = 0; round < rounds.count(); ++round) {
    const Blocks blocks{rounds.length(round), kBlockRows}, slices{blocks.rows, depth};
    const double flops = shared ? 1.0 * blocks.rows * width * width : 0;
    runtime.run(runtime.threads_for(blocks.count(), flops), blocks.count(), [&](Index block, int) {
      write(first + rounds.begin(round) + blocks.begin(block), blocks.length(block),
            {packed.data + blocks.begin(block) * kPanel<T>, panel_stride, indent});
    });
    const Index next = first + rounds.begin(round) + blocks.rows;
    Lookahead ahead =
        fetch ? Lookahead(source, next, std::min(depth, first + rows - next)) : Lookahead();
    const auto add = [&](Index band, int) {
      const Index top = std::max<Index>(bands.begin(band) - indent, 0);
      const Index bottom = bands.begin(band) + bands.length(band) - indent;
      for (Index slice = 0; slice < slices.count(); ++slice) {
        const Index begin = slices.begin(slice), length = slices.length(slice);
        add_band(packed, begin, length, top, bottom, edge, sign, gram, ahead);
        if (edge == columns) continue;
        with_constant<kMostEdgeColumns>(columns - edge, [&](auto count) {
          add_edge<T, count>(packed, begin, length, top, bottom, edge, sign, gram);
        });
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

// What tiles write of a row starts a little left of the diagonal.
Index first_written(Index row) { return row / kLanes<float> * kLanes<float>; }

// Adds sign * (sum of a a') over the rows a that `write` gives. `source` is what it reads, if that
// is worth fetching early.
//
// The parts depend on the shape alone and are added in order. Whether threads take a part each,
// which keeps their caches apart, or share one, which saves memory, the bits are the same.
template <class T>
void add_gram(const Runtime& runtime, Index rows, Index columns, RowWriter<T> write, double sign,
              Rows<double> gram, const RowAddresses& source) {
  const Blocks parts = parts_of(rows);
  if (parts.count() == 1) return add_part(runtime, 0, rows, columns, write, source, sign, gram);

  const Index stride = gram.stride, size = gram.count * stride;
  const int threads = runtime.threads_for(rows, 1.0 * rows * size);
  const bool affordable = threads * size * Index{sizeof(double)} <= kSmallMatricesBytes ||
                          (threads <= kFewThreads && columns <= kMostPrivateColumns);
  std::vector<Buffer<double>> sums(affordable && threads <= parts.count() ? threads : 1);
  const Blocks waves{parts.count(), static_cast<Index>(sums.size())}, bands{columns, 16};
  for (Index wave = 0; wave < waves.count(); ++wave) {
    const auto sum_part = [&](const Runtime& team, Index place) {
      const Index part = waves.begin(wave) + place;
      Rows<double> sum = gram;
      if (part > 0) {
        if (!sums[place].data()) sums[place] = Buffer<double>(size);
        sum.data = sums[place].data();
        for (Index row = 0; row < sum.count; ++row) {
          std::fill(sum[row] + first_written(row), sum[row + 1], 0.0);
        }
      }
      add_part(team, parts.begin(part), parts.length(part), columns, write, source, sign, sum);
    };
    const int count = static_cast<int>(waves.length(wave));
    if (count == 1) {
      sum_part(runtime, 0);
    } else {
      runtime.run(count, count, [&](Index place, int) { sum_part(Runtime(), place); });
    }
    const auto merge_band = [&](Index band, int) {
      for (Index row = bands.begin(band), end = row + bands.length(band); row < end; ++row) {
        const Index first = row * stride + first_written(row);
        for (int place = wave == 0; place < count; ++place) {
          add_multiple(1.0, sums[place].data() + first, (row + 1) * stride - first,
                       gram.data + first);
        }
      }
    };
    // A small matrix is merged by the thread that will factor it, and so stays in its cache.
    runtime.run(runtime.threads_for(bands.count(), 1.0 * count * size), bands.count(), merge_band,
                Schedule::in_order);
  }
}

// When float64 is summed in float32, rounds to a multiple of 2^-63, so that no product is
// subnormal: those are a hundred times slower.
template <class T, class Stored, class Value>
ROBUSTELM_INLINE Value flushed(const Value& value) {
  if constexpr (sizeof(T) < sizeof(Stored)) return (value + 0x1p-10) - 0x1p-10;
  return value;
}

}  // namespace

void add_row_products(const Runtime& runtime, Rows<const double> rows, double sign,
                      Rows<double> gram) {
  const auto write_columns = [&](Index begin, Index count, PackedRows<double> packed) {
    for (Index i = 0; i < rows.count; ++i) {
      double* out = packed.at(0, i);
      for (Index j = 0; j < count; ++j) out[j * kPanel<double>] = rows[i][begin + j];
    }
  };
  add_gram<double>(runtime, rows.columns, rows.count, write_columns, sign, gram, {});
}

template <class T, class Stored>
void add_moments(const Runtime& runtime, const MomentRows<Stored>& rows, const double* exact_shift,
                 double sign, Rows<double> gram) {
  using Wider = std::common_type_t<T, Stored>;  // the shift is taken off before any rounding
  constexpr Index kStep = kLanes<Wider>;
  const Index columns = rows.features.columns, outputs = rows.targets.columns;
  // Whole registers are written, since H's padding is zero; the last columns then overwrite some.
  const Index end = padded<Wider>(columns);
  const Buffer<Wider> shift(end);
  std::fill(std::copy_n(exact_shift, columns, shift.data()), shift.data() + end, Wider(0));
  const auto write = [&](Index begin, Index count, PackedRows<T> packed) {
    const Index last = end, head = std::min(packed.panel_end(0), last);
    for (Index i = 0; i < count; ++i) {
      const Index row = rows.ids[begin + i];
      const Stored* features = rows.features[row];
      const Wider* shifts = shift.data();
      const double exact_root = std::sqrt(rows.weights[begin + i]);
      const Wider root = static_cast<Wider>(exact_root);
      const auto put = [&](auto batch, Index j, T* out) {
        using Values = decltype(batch);
        flushed<T, Stored>((Values::load(features + j) - Values::load(shifts + j)) * root)
            .store(out);
      };
      Index j = 0;
      for (; j < head; j += kStep) put(Batch<Wider>(), j, packed.at(i, 0) + j);
      T* out = packed.data + packed.panel_stride + i * kPanel<T>;
      for (; j + kPanel<T> <= last; j += kPanel<T>, out += packed.panel_stride) {
        put(Batch<Wider, kPanel<T> / kStep>(), j, out);
      }
      for (; j < last; j += kStep, out += kStep) put(Batch<Wider>(), j, out);
      *packed.at(i, columns) = flushed<T, Stored>(root);
      for (Index k = 0; k < outputs; ++k) {
        *packed.at(i, columns + 1 + k) =
            static_cast<T>(flushed<T, Stored>(exact_root * rows.targets[row][k]));
      }
    }
  };
  const RowAddresses source{rows.features.data, rows.features.stride * Index{sizeof(Stored)},
                            rows.ids};
  add_gram<T>(runtime, rows.count, columns + 1 + outputs, write, sign, gram, source);
}

template void add_moments<float>(const Runtime&, const MomentRows<float>&, const double*, double,
                                 Rows<double>);
template void add_moments<float>(const Runtime&, const MomentRows<double>&, const double*, double,
                                 Rows<double>);
template void add_moments<double>(const Runtime&, const MomentRows<float>&, const double*, double,
                                  Rows<double>);
template void add_moments<double>(const Runtime&, const MomentRows<double>&, const double*, double,
                                  Rows<double>);

}  // namespace robustelm

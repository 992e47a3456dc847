#include "data/bins.hpp"

#include <algorithm>
#include <cmath>

#include "data/bulk.hpp"
#include "runtime/row_loops.hpp"

namespace robustelm {
namespace {

// Not a half: a cut must not fall on a value of a grid, where rounding would decide its side.
constexpr double kPlaceInGap = 0.4871;
// Values closer than this share of their size differ by rounding alone.
constexpr double kLeastGap = 3e-16;
constexpr Index kBinningRows = 512;

}  // namespace

Cuts::Cuts(std::vector<double> points)
    : size_(static_cast<Index>(points.size())), first_step_(1), points_(std::move(points)) {
  while (2 * first_step_ <= size_) first_step_ *= 2;
  points_.resize(2 * first_step_ - 1, kInfinity);
}

Cuts Cuts::among(const Vector& unsorted) {
  std::vector<double> values;
  for (const Index i : ascending_order(unsorted)) values.push_back(unsorted[i]);
  std::vector<Index> gaps;
  for (Index i = 1; i < unsorted.size(); ++i) {
    if (values[i] - values[i - 1] > kLeastGap * std::abs(values[i])) gaps.push_back(i);
  }
  std::vector<double> points;
  const Index count = static_cast<Index>(gaps.size());
  for (Index gap = 0, last = 0; gap < count; ++gap) {
    // The rows still to come are shared among the bins that are left, so ties waste none.
    const Index left = kMostCuts - static_cast<Index>(points.size()), i = gaps[gap];
    const bool at_end = gap == 0 || gap + 1 == count;  // a floor or a cap is worth its own bin
    const bool due =
        count - gap <= left || (left > 1 && (i - last) * left >= unsorted.size() - last);
    if (!due && !at_end) continue;
    points.push_back(values[i - 1] * (1 - kPlaceInGap) + values[i] * kPlaceInGap);
    last = i;
  }
  return Cuts(std::move(points));
}

void Cuts::bin(const double* values, Index count, Bin* out) const {
  // A binary search without branches, on several values at once to hide its latency.
  const double* points = points_.data();
  Index i = 0;
  const auto search = [&](auto together) {
    for (; i + together <= count; i += together) {
      Index places[together] = {};
      for (Index step = first_step_; step > 0; step /= 2) {
        for (int k = 0; k < together; ++k) {
          places[k] += step & -Index{values[i + k] > points[places[k] + step - 1]};
        }
      }
      for (int k = 0; k < together; ++k) out[i + k] = static_cast<Bin>(places[k]);
    }
  };
  search(std::integral_constant<int, 8>{});
  search(std::integral_constant<int, 1>{});
}

void gather_columns(const Inputs& inputs, Index begin, Index count,
                    const std::vector<Index>& columns, double* out, Index stride) {
  with_scalar(inputs.precision, [&](auto zero) {
    const auto* values = static_cast<const decltype(zero)*>(inputs.values);
    for (std::size_t j = 0; j < columns.size(); ++j) {
      double* column = out + j * stride;
      if (inputs.row_starts) {
        std::fill_n(column, count, 0.0);
        continue;
      }
      const auto* first = values + begin * inputs.row_stride + columns[j] * inputs.column_stride;
      for (Index i = 0; i < count; ++i) column[i] = first[i * inputs.row_stride];
    }
    for (Index i = 0; inputs.row_starts && i < count; ++i) {
      for (auto at = inputs.row_starts[begin + i]; at < inputs.row_starts[begin + i + 1]; ++at) {
        const auto found = std::lower_bound(columns.begin(), columns.end(), inputs.column_ids[at]);
        if (found == columns.end() || *found != inputs.column_ids[at]) continue;
        out[(found - columns.begin()) * stride + i] += values[at];
      }
    }
  });
}

BinnedTable::BinnedTable(const Runtime& runtime, const Inputs& inputs,
                         const std::vector<Index>& columns, const std::vector<Index>& sample)
    : rows_(inputs.rows) {
  const Index count = static_cast<Index>(columns.size());
  Matrix sampled(count, static_cast<Index>(sample.size()));
  for (Index i = 0; i < sampled.cols() && count > 0; ++i) {
    gather_columns(inputs, sample[i], 1, columns, &sampled(0, i), sampled.cols());
  }
  std::vector<Cuts> cuts(count, Cuts({}));
  runtime.run(runtime.threads_for(count, 1000.0 * sampled.size()), count,
              [&](Index j, int) { cuts[j] = Cuts::among(sampled.row(j).transpose()); });
  std::vector<Index> varying;
  for (Index j = 0; j < count; ++j) {
    if (cuts[j].size() == 0) continue;
    varying.push_back(columns[j]);
    columns_.push_back({columns[j], cuts[j], std::vector<Bin>(round_up(rows_, kBinRows))});
  }

  const Blocks blocks{rows_, kBinningRows};
  const int threads = runtime.threads_for(blocks.count(), 100.0 * rows_ * count);
  const PerThread<double> scratch(threads, count * kBinningRows);
  runtime.run(threads, blocks.count(), [&](Index block, int thread) {
    const Index begin = blocks.begin(block), length = blocks.length(block);
    gather_columns(inputs, begin, length, varying, scratch[thread], kBinningRows);
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      columns_[j].cuts.bin(scratch[thread] + j * kBinningRows, length, &columns_[j].bins[begin]);
    }
  });
}

void BinnedTable::append(const Runtime& runtime, Index source, const Vector& values,
                         const std::vector<Index>& sample) {
  Column column{source, Cuts::among(values(sample)), std::vector<Bin>(round_up(rows_, kBinRows))};
  if (column.cuts.size() == 0) return;
  for_each_part(runtime, rows_, 100, [&](Index begin, Index end) {
    column.cuts.bin(&values[begin], end - begin, &column.bins[begin]);
  });
  columns_.push_back(std::move(column));
}

}  // namespace robustelm

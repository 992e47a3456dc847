#include "kernels/cells.hpp"

#include <algorithm>

#include "kernels/simd/batch.hpp"
#include "kernels/vectors.hpp"

namespace robustelm {
namespace {

using Trials = Batch<float, kTrials / kLanes<float>>;

// A row's weight in each lane, by its fold.
const Lanes kOutside[kFolds] = {{0, 1, 1, 1, 1, 1, 1, 1}, {1, 0, 1, 1, 1, 1, 1, 1},
                                {1, 1, 0, 1, 1, 1, 1, 1}, {1, 1, 1, 0, 1, 1, 1, 1},
                                {1, 1, 1, 1, 0, 1, 1, 1}, {1, 1, 1, 1, 1, 0, 1, 1},
                                {1, 1, 1, 1, 1, 1, 0, 1}, {1, 1, 1, 1, 1, 1, 1, 0}};

ROBUSTELM_INLINE void add_row(const Lanes& residuals, float weight, Bin fold, LaneSums& sums) {
  const Lanes weights = kOutside[fold] * weight;
  sums.pull += weights * residuals;
  sums.weight += weights;
}

template <class Bins>
void sum_above(const TrialSplits splits, const Bins& bins_of_row, const float* cuts) {
  const Trials cut = Trials::load(cuts);
  for (Index i = 0; i < splits.rows; ++i) {
    const Index place = splits.cells[i] + ((i << splits.level) & (TrialSplits::kLeastSums - 1));
    float* sum = splits.upper + place * 2 * kTrials;
    const Trials above = exceeds(bins_of_row(i), cut);
    const TrialSplits::Side row = splits.row_sums[i];
    (Trials::load(sum) + above * row.pull).store(sum);
    (Trials::load(sum + kTrials) + above * row.weight).store(sum + kTrials);
  }
}

}  // namespace

void BlockQuestions::find_cells(Index begin, Index count, Bin* cells) const {
  typedef Bin Bytes __attribute__((vector_size(kVectorBytes), aligned(1), may_alias));
  for (Index level = 0; level < depth; ++level) {
    const Bin* column = bins[level] + begin;
    const Bytes cut = cuts[level] - Bytes{};
    for (Index i = 0; i < count; i += kVectorBytes) {
      const Bytes before = level == 0 ? Bytes{} : *(const Bytes*)(cells + i);
      // A true comparison is -1.
      *(Bytes*)(cells + i) = before + before - (Bytes)(*(const Bytes*)(column + i) > cut);
    }
  }
}

void add_cell_values(const float* __restrict values, const Bin* __restrict cells, Index count,
                     float* __restrict sums) {
  _Pragma("GCC unroll 4") for (Index i = 0; i < count; ++i) sums[i] += values[cells[i]];
}

template <class Code>
void LaneRows::subtract(const Lanes* values, const Code* cells) const {
  const LaneRows rows = *this;
  for (Index i = 0; i < rows.count; ++i) rows.residuals[i] -= values[cells[i]];
}

template <class Code>
void LaneRows::sum_by(const Code* cells, LaneSums* sums) const {
  const LaneRows rows = *this;
  for (Index i = 0; i < rows.count; ++i)
    add_row(rows.residuals[i], rows.weights[i], rows.folds[i], sums[cells[i]]);
}

template void LaneRows::subtract(const Lanes*, const Bin*) const;
template void LaneRows::subtract(const Lanes*, const std::int32_t*) const;
template void LaneRows::sum_by(const Bin*, LaneSums*) const;
template void LaneRows::sum_by(const std::int32_t*, LaneSums*) const;

void LaneRows::subtract_and_sum(const Lanes* values, const Bin* last, const Bin* cells,
                                LaneSums* sums) const {
  const LaneRows rows = *this;
  for (Index i = 0; i < rows.count; ++i) {
    const Lanes left = rows.residuals[i] - values[last[i]];
    rows.residuals[i] = left;
    add_row(left, rows.weights[i], rows.folds[i], sums[cells[i]]);
  }
}

void solve_cells(const LaneSums* sums, Index parts, Index cells, CellShrinkage shrinkage,
                 Lanes* values) {
  const auto [rate, ridge, caution] = shrinkage;
  LaneSums tree[2 * kMostCells];  // node n splits into 2n and 2n + 1
  std::copy_n(sums, cells, tree + cells);
  for (Index part = 1; part < parts; ++part) {
    for (Index cell = 0; cell < cells; ++cell) {
      tree[cells + cell].pull += sums[part * kMostCells + cell].pull;
      tree[cells + cell].weight += sums[part * kMostCells + cell].weight;
    }
  }
  for (Index node = cells - 1; node > 0; --node) {
    tree[node] = {tree[2 * node].pull + tree[2 * node + 1].pull,
                  tree[2 * node].weight + tree[2 * node + 1].weight};
  }
  Lanes means[2 * kMostCells];
  means[0] = Lanes{};
  for (Index node = 1; node < 2 * cells; ++node) {
    const Lanes parent = means[node / 2], excess = tree[node].pull - tree[node].weight * parent;
    Lanes step = excess / (tree[node].weight + ridge);
    if (caution > 0)
      step *= excess * excess / (excess * excess + caution * tree[node].weight + 1e-20f);
    means[node] = parent + step;
  }
  for (Index cell = 0; cell < cells; ++cell) values[cell] = rate * means[cells + cell];
}

void TrialSplits::score(const float* bins, bool one_input, const float* cuts, float* gains) const {
  const Index count = Index{1} << level, sums = std::max(count, kLeastSums);
  std::fill_n(upper, sums * 2 * kTrials, 0.0f);
  if (one_input) {
    sum_above(*this, [bins](Index i) { return Trials(bins[i * kTrials]); }, cuts);
  } else {
    sum_above(*this, [bins](Index i) { return Trials::load(bins + i * kTrials); }, cuts);
  }
  for (Index at = count; at < sums; ++at) {
    add_multiple(1.0f, upper + at * 2 * kTrials, 2 * kTrials,
                 upper + (at & (count - 1)) * 2 * kTrials);
  }

  Trials gain = 0.0f;
  for (Index cell = 0; cell < count; ++cell) {
    const Trials pull = Trials::load(upper + cell * 2 * kTrials);
    const Trials weight = Trials::load(upper + cell * 2 * kTrials + kTrials);
    const Trials other_pull = cell_sums[cell].pull - pull;
    const Trials other_weight = at_least(cell_sums[cell].weight - weight, 0.0f);
    gain = gain + (pull * pull - noise * weight) / (weight + ridge) +
           (other_pull * other_pull - noise * other_weight) / (other_weight + ridge);
  }
  gain.store(gains);
}

void split_cells(const Bin* __restrict bins, Bin cut, Index count, Bin* __restrict cells) {
  for (Index i = 0; i < count; ++i) cells[i] += cells[i] + (bins[i] > cut);
}

}  // namespace robustelm

// The inner loops of the cell layer, which features/cells.hpp describes.
#pragma once

#include <cstdint>

#include "runtime/scalars.hpp"

namespace robustelm {

using Bin = std::uint8_t;
// Columns of bins are padded to this many rows, so that they can be read a register at a time.
inline constexpr Index kBinRows = 64;
inline constexpr Index kMostCellDepth = 8, kMostCells = Index{1} << kMostCellDepth;

// One block's questions: is a row's bin above the cut?
struct BlockQuestions {
  Index depth;
  const Bin* bins[kMostCellDepth];
  Bin cuts[kMostCellDepth];

  // The cells of rows begin to begin + count. Both the bins and `cells` are padded.
  void find_cells(Index begin, Index count, Bin* cells) const;
};

// sums[i] += values[cells[i]].
void add_cell_values(const float* values, const Bin* cells, Index count, float* sums);

// A value for each fold of a cross-validation. Arrays of them come from a Buffer, which aligns
// them.
inline constexpr Index kFolds = 8;
typedef float Lanes __attribute__((vector_size(kFolds * sizeof(float))));

inline float mean_of(const Lanes& a) {
  return (((a[0] + a[4]) + (a[2] + a[6])) + ((a[1] + a[5]) + (a[3] + a[7]))) / kFolds;
}

struct LaneSums {
  Lanes pull, weight;  // the sums of w r and of w
};

// Some rows' residuals in every fold. A row has weight 0 in the lane of its own fold.
struct LaneRows {
  Lanes* residuals;
  const float* weights;
  const Bin* folds;
  Index count;

  // Code is Bin or std::int32_t.
  template <class Code>
  void subtract(const Lanes* values, const Code* cells) const;
  template <class Code>
  void sum_by(const Code* cells, LaneSums* sums) const;

  // Both in one pass.
  void subtract_and_sum(const Lanes* values, const Bin* last, const Bin* cells,
                        LaneSums* sums) const;
};

struct CellShrinkage {
  float rate, ridge, caution;
};

// The cells' values, from their sums in `parts` arrays that lie kMostCells apart. Each cell is
// pulled toward the one that it split from, so a small cell borrows from a larger.
void solve_cells(const LaneSums* sums, Index parts, Index cells, CellShrinkage shrinkage,
                 Lanes* values);

// Scores this many further questions side by side, for the price of one.
inline constexpr int kTrials = 16;

struct TrialSplits {
  // Rows that add to one sum wait for each other, so few cells each get several sums.
  static constexpr Index kLeastSums = 16;

  struct Side {
    float pull = 0, weight = 0;
  };

  const Side *row_sums, *cell_sums;
  const Bin* cells;
  Index rows, level;
  float ridge, noise;
  // For each cell, gets the pulls and then the weights above each trial's cut.
  float* upper;

  // Each trial's fall in the squared error, less what noise alone would give each further cell.
  // `bins` is rows x trials. With `one_input`, all trials ask about its first column.
  void score(const float* bins, bool one_input, const float* cuts, float* gains) const;
};

// cells[i] = 2 cells[i] + (bins[i] > cut).
void split_cells(const Bin* bins, Bin cut, Index count, Bin* cells);

}  // namespace robustelm

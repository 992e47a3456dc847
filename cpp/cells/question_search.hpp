// Chooses the questions of a block of cells, on a small probe of the rows.
//
// Each question is the best of sixteen random ones, which are scored side by side in the lanes of
// a register for the price of one.
#pragma once

#include "features/cells.hpp"
#include "runtime/random.hpp"

namespace robustelm {

class QuestionSearch {
 public:
  // `ridge` is the weight of imaginary rows with residual 0 in each cell. The first `sharpened`
  // questions of some blocks get the best threshold of their input, in place of a random one.
  QuestionSearch(const BinnedTable& table, double ridge, Index sharpened, std::uint64_t seed);

  // Starts on other rows, and on inputs drawn by how useful they have been.
  void probe(const std::vector<Index>& rows);

  // `residuals` and `weights` are those of the probe's rows.
  void choose(const float* residuals, const float* weights, Index depth, Question* questions);

  // The cell of each of the probe's rows in the block that was chosen last.
  const std::vector<Bin>& cells() const { return cells_; }

 private:
  using Side = TrialSplits::Side;
  struct Best {
    int trial;
    Bin cut;
  };

  Best best_of(Index level, const float* bins, bool one_input, const float* cuts);
  Best best_input(Index level);
  Best best_cut(Index level, int trial, Bin start);
  void split(Index level, int winner, int trial, Bin cut);

  const BinnedTable& table_;
  float ridge_;
  Index sharpened_;
  Random random_;
  Vector offers_, wins_;  // of each column, fading
  Index rows_ = 0, columns_[kTrials];
  std::vector<float> by_row_;   // the probe's bins, as rows x trials
  std::vector<Bin> by_column_;  // and as trials x rows
  std::vector<Bin> cells_;
  std::vector<Side> row_sums_, cell_sums_;
  float noise_ = 0;      // the mean of w r^2
  Buffer<float> upper_;  // for each cell, the pulls and then the weights above each trial's cut
};

}  // namespace robustelm

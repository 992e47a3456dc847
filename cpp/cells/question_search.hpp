// Chooses the questions of blocks of cells, on a small probe of the rows.
//
// Each question is the best of sixteen random ones, which are scored side by side in the lanes of
// a register for the price of one.
#pragma once

#include "features/cells.hpp"
#include "runtime/random.hpp"

namespace robustelm {

// Some rows' bins, in the input that each trial asks about.
struct Probe {
  std::vector<Index> rows;
  Index columns[kTrials];
  std::vector<float> by_row;   // rows x trials
  std::vector<Bin> by_column;  // trials x rows

  Index size() const { return static_cast<Index>(rows.size()); }
};

// Chooses one block at a time. Several may share a probe, each on its own thread.
class QuestionSearch {
 public:
  // The first `sharpened` questions of some blocks get the best threshold of their input, in place
  // of a random one.
  QuestionSearch(const BinnedTable& table, Index sharpened, std::uint64_t seed);

  // `residuals` and `weights` are those of the probe's rows.
  void choose(const Probe& probe, const float* residuals, const float* weights, Index depth);

  // Of the block that was chosen last.
  Question questions[kMostCellDepth];
  std::vector<Bin> cells;  // of the probe's rows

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
  Index sharpened_;
  Random random_;
  const Probe* probe_ = nullptr;
  std::vector<Side> row_sums_, cell_sums_;
  float noise_ = 0;      // the mean of w r^2
  Buffer<float> upper_;  // for each cell, the pulls and then the weights above each trial's cut
};

// Draws probes, whose inputs go by how often they have won.
class Prober {
 public:
  explicit Prober(const BinnedTable& table)
      : table_(table), offers_(table.columns()), wins_(table.columns()) {}

  void draw(const Runtime& runtime, std::vector<Index> rows, Random& random);
  void count(const QuestionSearch& search, Index depth);

  const Probe& probe() const { return probe_; }

 private:
  const BinnedTable& table_;
  std::vector<double> offers_, wins_;  // of each column, fading
  Probe probe_;
};

}  // namespace robustelm

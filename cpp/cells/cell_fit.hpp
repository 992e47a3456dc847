// Fits a cell layer, one block after another, to what the blocks before have left.
//
// A block's cells don't overlap, so its Gram matrix is diagonal and its ridge fit is one pass over
// the rows. Eight folds of a cross-validation run in the lanes of one register: a row has a
// residual in each, and weight 0 in that of its own fold. The layer is the mean of the lanes.
#pragma once

#include "cells/question_search.hpp"
#include "data/sample.hpp"

namespace robustelm {

struct CellOptions {
  Index depth = kMostCellDepth;  // more questions find finer interactions, and need more rows
  double rate = 0.25;            // a lower one is more accurate, and needs more blocks
  double ridge = 10;   // imaginary rows that pull a cell toward the one that it split from
  double caution = 0;  // a cell leaves its parent only by what exceeds chance this many times
  Index most_blocks = 400;
  Index round_blocks = 8;   // between two looks at the error, and two probes
  Index probe_rows = 3072;  // more choose better questions, and take longer
  Index together = 2;   // blocks are chosen at once, on as many threads, from the same residuals
  Index sharpened = 4;  // see QuestionSearch
  // Stop once this many rounds haven't taken `least_gain` each, as a share, off the error; or 0.
  Index patience = 4;
  double least_gain = 5e-4;
  // The folds hold whole groups or spells. Then only the even folds choose questions, and the odd
  // ones judge them. No fold can show what a level's own rows say of it, so that is added last.
  bool blocked = false;
};

// Each row's level in a category, or -1.
struct CodedColumn {
  Index column, levels;
  std::vector<std::int32_t> codes;
};

class CellFit {
 public:
  // The first four must outlive the fit. Residuals and weights start at 0.
  CellFit(const Runtime& runtime, const BinnedTable& table, const std::vector<CodedColumn>& coded,
          const Folds& folds, Index outputs, const CellOptions& options, Random& random);

  // Each row's target less its prediction, in every fold, and its weight. They should be of about
  // size 1, and the caller may change both between rounds.
  Lanes* residuals(Index output) { return residuals_.data() + output * rows_; }
  float* weights(Index output) { return weights_.data() + output * rows_; }

  // Adds the next few blocks. False if no more should follow.
  bool grow();
  Index rounds() const { return static_cast<Index>(rounds_.size()); }
  // The logarithm of the share of the squared error that the rounds have left.
  double log_error() const { return rounds_.empty() ? 0 : rounds_.back().log_error; }
  double share_done() const {
    return 1.0 * layer_.blocks() / std::max<Index>(options_.most_blocks, 1);
  }

  // What all blocks so far add to each row's prediction in the fold that hasn't seen it, as
  // outputs x rows.
  const Matrix& left_out() const { return left_out_; }

  struct Result {
    CellLayer layer;  // up to the round with the least error
    Matrix left_out;  // at that round
    // Questions are chosen on some rows of every fold. So new rows' errors are this many times
    // those that `left_out` leaves.
    double optimism;
  };
  Result finish();

 private:
  LaneRows lane_rows(Index output, Index begin, Index count) {
    return {residuals(output) + begin, weights(output) + begin, &folds_[begin], count};
  }
  int sweep_threads() const;
  void begin_round();
  void add_blocks(Index count);
  void choose_blocks(Index count);
  void add_block(const QuestionSearch& block, bool follows_another);
  void sweep(Index task, const Question* questions, bool subtract);
  void solve(Index output, const QuestionSearch& block, float* mean_values);
  void add_levels(const CodedColumn& column, Index output, Matrix& totals);
  void end_round();
  void keep_residuals();
  void add_known_levels(const CodedColumn& column, Index output, Matrix& totals);

  const Runtime& runtime_;
  const BinnedTable& table_;
  const std::vector<CodedColumn>& coded_;
  const Folds& folds_;
  const CellOptions options_;
  const Index rows_, outputs_;
  const Blocks parts_;
  Random random_;
  Prober prober_;
  std::vector<QuestionSearch> searches_;  // one for each block that is chosen at the same time

  Buffer<Lanes> residuals_, values_;     // values_: the last block's, as outputs x cells
  std::vector<float> weights_, before_;  // before_: each row's own lane when the round began
  Buffer<LaneSums> sums_;                // outputs x parts x cells
  std::vector<Bin> cells_;               // each row's in the last block, for each output

  std::vector<Index> choosers_;  // the rows of the even folds, if those are blocked
  std::vector<float> probe_residuals_, probe_weights_;  // outputs x probe

  CellLayer layer_;
  Matrix left_out_;
  struct Round {
    Index blocks;
    double log_error, apparent_log_error;  // as ratios to the start; see `optimism`
  };
  std::vector<Round> rounds_;
  Round best_{0, 0, 0};
  Index best_rounds_ = 0;
  Matrix best_left_out_;
  std::vector<LevelTable> best_levels_;
  std::vector<float> best_residuals_;  // the mean of the folds'; only for blocked folds
};

// A whole fit to targets and weights that stay as they are. Both are outputs x rows.
CellFit::Result fit_cells(const Runtime& runtime, const BinnedTable& table,
                          const std::vector<CodedColumn>& coded, const Folds& folds,
                          const Matrix& targets, const Matrix& weights, const CellOptions& options,
                          Random& random);

}  // namespace robustelm

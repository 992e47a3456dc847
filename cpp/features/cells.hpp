// The cell layer: features that are 1 inside a cell and 0 outside.
//
// A block asks every row the same `depth` questions "is this input above that threshold?". The
// answers, the first as the highest bit, number the row's cell, and each cell has a value.
#pragma once

#include <algorithm>

#include "data/bins.hpp"

namespace robustelm {

// A value for each level of a category, whose code is in `column`. Any other code has the value 0.
struct LevelTable {
  Index column;
  Matrix values;  // levels x outputs
};

struct CellLayer {
  Index depth = 1, outputs = 1;
  // blocks x depth. An input is a column of X or, counting on from those, a guide: a number for
  // each row that the caller supplies, such as the smooth layer's prediction.
  std::vector<Index> inputs;
  std::vector<double> thresholds;
  std::vector<float> values;  // blocks x outputs x cells
  std::vector<LevelTable> levels;

  Index cells() const { return Index{1} << depth; }
  Index blocks() const { return static_cast<Index>(inputs.size()) / depth; }
  bool empty() const { return inputs.empty() && levels.empty(); }
};

// One question, in bins.
struct Question {
  std::int32_t column;
  Bin cut;
};

// For the kernels. `bins(column)` is that of the first row.
template <class Bins>
BlockQuestions in_bins(const Question* questions, Index depth, const Bins& bins) {
  BlockQuestions block{depth, {}, {}};
  for (Index level = 0; level < depth; ++level) {
    block.bins[level] = bins(questions[level].column);
    block.cuts[level] = questions[level].cut;
  }
  return block;
}

// A layer packed for prediction.
class CellEvaluator {
 public:
  // Throws std::invalid_argument unless the layer fits that many columns and guides.
  CellEvaluator(CellLayer layer, Index columns, Index guides);

  double flops_per_row() const;

  // The sum of each row's values, as rows x outputs. `guides` is rows x guides.
  Matrix evaluate(const Runtime& runtime, const Inputs& inputs, const Matrix& guides) const;

 private:
  void add_blocks(const Bin* bins, Index stride, Index count, float* sums) const;
  void add_levels(const double* codes, Index stride, Index count, double* out) const;

  CellLayer layer_;
  Index width_;                         // of X
  std::vector<Index> used_;             // the inputs that questions ask about, ascending
  std::vector<Index> columns_, coded_;  // those of them in X; the level tables' columns
  std::vector<Cuts> cuts_;              // for each used input
  std::vector<Question> questions_;
};

}  // namespace robustelm

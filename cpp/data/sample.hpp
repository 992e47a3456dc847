// The training rows, and the sample of them on which settings are searched.
#pragma once

#include <vector>

#include "data/folds.hpp"
#include "data/inputs.hpp"
#include "runtime/random.hpp"

namespace robustelm {

// Training rows. The weights are positive and the targets finite; the inputs are checked as read.
struct Data {
  Inputs inputs;
  Eigen::Ref<const Matrix> targets;
  Vector weights;
};

// `count` of the rows in ascending order: one at random from each of that many equal runs. Every
// row has the same chance, so no pattern in their order can bias it.
std::vector<Index> spread_rows(Index rows, Index count, Random& random);

// Dense, and sorted, so that the caller's order doesn't matter.
struct Sample {
  Matrix inputs, targets;
  Vector weights;              // of mean 1
  double weight_factor;        // by which the caller's weights were multiplied
  std::vector<Index> sources;  // each row's place among those that it was drawn from

  Index rows() const { return inputs.rows(); }
  Inputs view() const { return Inputs::view_of(inputs); }
};

// The most rows that a search for settings takes of that many.
Index usual_sample_rows(Index rows);

// Long rows are sampled more sparingly.
Index affordable_rows(Index wanted, Index columns);

// Of at most `most_rows`, as far as they are affordable.
Sample draw_sample(const Runtime& runtime, const Data& data, Index most_rows, Random& random);

// Some of a sample's rows, with their weights scaled to a mean of 1 again.
Sample subsample(const Sample& sample, const std::vector<Index>& rows);

}  // namespace robustelm

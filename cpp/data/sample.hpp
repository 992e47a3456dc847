// The rows on which settings are searched.
#pragma once

#include <vector>

#include "data/inputs.hpp"
#include "runtime/random.hpp"

namespace robustelm {

// Copies of a row are merged into one of their total weight, or they would vouch for each other
// when one is left out. The rows are sorted, so the caller's order doesn't matter.
struct Sample {
  Matrix inputs, targets;
  Vector weights;              // of mean 1
  double weight_factor;        // by which the caller's weights were multiplied
  std::vector<Index> row_for;  // each of the caller's rows; empty if only some were taken

  Index rows() const { return inputs.rows(); }
  bool complete() const { return !row_for.empty(); }
  Inputs view() const { return Inputs::view_of(inputs); }
};

Sample draw_sample(const Runtime& runtime, const Inputs& inputs,
                   const Eigen::Ref<const Matrix>& targets, const Vector& weights, Random& random);

}  // namespace robustelm

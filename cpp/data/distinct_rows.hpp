// Rows with their copies merged. Copies would vouch for each other when one is left out.
#pragma once

#include "data/sample.hpp"

namespace robustelm {

// A copy of some rows of X, in its own precision, and sparse if it is.
class RowSelection {
 public:
  RowSelection(const Inputs& inputs, const std::vector<Index>& rows);
  RowSelection(const RowSelection&) = delete;
  const Inputs& view() const { return view_; }

 private:
  Inputs view_;
  std::vector<std::byte> values_;
  std::vector<std::int64_t> starts_{0}, ids_;
};

Copies find_copies(const Runtime& runtime, const Data& data, std::optional<bool> separate = {});

// The first of several copies stands for them all, with their total weight.
class DistinctRows {
 public:
  DistinctRows(const Data& data, const Copies& copies);

  // Its weights are `weight_factor` times the sums of the given ones, which might overflow.
  Data data() const { return {inputs_.view(), targets_, weights_}; }

  const std::vector<Index> sources;  // each row's place among the given rows
  std::vector<Index> row_for;        // and each given row's place here
  const double weight_factor;

 private:
  RowSelection inputs_;
  Matrix targets_;
  Vector weights_;
};

// A sample whose own copies are merged, for rows that are too long to compare them all.
Sample draw_distinct_sample(const Runtime& runtime, const Data& data, Index most_rows,
                            Random& random);

}  // namespace robustelm

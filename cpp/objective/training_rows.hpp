// The rows that Auto ends its fit on, their folds, and the sample that it searches on.
#pragma once

#include "data/distinct_rows.hpp"
#include "features/design.hpp"
#include "objective/request.hpp"

namespace robustelm {

// The caller's rows with their copies merged. If the sample has them all, they are in its order.
class TrainingRows {
 public:
  // `data` must outlive it. `sample_rows` says how many to sample of so many distinct rows.
  TrainingRows(const Runtime& runtime, const Data& data, const FitOptions& request,
               Callback<Index(Index)> sample_rows, Random& random);
  TrainingRows(const TrainingRows&) = delete;

  Index count() const { return inputs.rows; }
  bool are_all_sampled() const { return sample.rows() == count(); }

  // The folds of some rows.
  Folds folds_of(const std::vector<Index>& rows) const;
  // The same where folds must be left out whole, and else none.
  Folds blocks_of(const std::vector<Index>& rows) const {
    return blocked ? folds_of(rows) : Folds();
  }
  // The features of some rows, which ascend.
  Design design(const Network& network, const std::vector<Index>& rows, Precision precision) const;
  // From a row of `values` for each of these rows, one for each of the caller's.
  Matrix for_caller(Matrix values) const;
  // The same for a value for each.
  template <class Values>
  Values each_for_caller(Values values) const {
    if (row_for_.empty()) return values;
    Values spread(row_for_.size());
    for (std::size_t i = 0; i < row_for_.size(); ++i) spread[i] = values[row_for_[i]];
    return spread;
  }

  const Runtime& runtime;
  Sample sample;
  std::vector<Index> sampled;  // the place here of each of the sample's rows
  Inputs inputs;
  Matrix targets;
  Vector weights;   // of mean about 1: the caller's times the sample's `weight_factor`
  Vector verified;  // 1 for each row that is known to be right; may be empty
  Folds folds;      // the only ones: every step that leaves rows out uses them
  bool blocked;

 private:
  std::optional<DistinctRows> distinct_;
  std::vector<Index> row_for_;  // each of the caller's rows' place here; empty if it is its own
};

}  // namespace robustelm

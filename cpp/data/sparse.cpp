#include "data/sparse.hpp"

#include <numeric>

namespace robustelm {

SparseColumns::SparseColumns(const Inputs& inputs) : starts_(inputs.columns + 1) {
  for (Index entry = inputs.row_starts[0]; entry < inputs.row_starts[inputs.rows]; ++entry) {
    ++starts_[inputs.column_ids[entry] + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  ends_ = starts_;
  entries_ = Buffer<Entry>(starts_.back());
  Vector scratch(inputs.columns);
  for (Index i = 0; i < inputs.rows; ++i) {
    for_each_nonzero(inputs, i, scratch.data(),
                     [&](Index j, double value) { entries_.data()[ends_[j]++] = {i, value}; });
  }
}

}  // namespace robustelm

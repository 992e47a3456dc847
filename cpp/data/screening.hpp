// Choosing the few columns of a very wide sparse X that a search can afford to look at.
#pragma once

#include "data/sample.hpp"

namespace robustelm {

inline constexpr Index kMostScreenedColumns = 1024;

// In ascending order: columns whose link to a target is too strong for chance, and the commonest.
// Chance links are left out because they would make every later check on these rows optimistic.
std::vector<Index> screen_columns(const Data& data);

// A copy of some columns of sparse inputs.
class SparseSelection {
 public:
  SparseSelection(const Inputs& inputs, const std::vector<Index>& columns);

  Inputs view() const;

 private:
  Index columns_;
  std::vector<std::int64_t> starts_, ids_;
  std::vector<double> values_;
};

}  // namespace robustelm

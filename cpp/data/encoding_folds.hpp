// The folds within which a row's target is kept from vouching for itself.
#pragma once

#include <cstdint>
#include <vector>

#include "data/inputs.hpp"

namespace robustelm {

inline constexpr int kEncodingFolds = 8;

// A hash of each row's values, the same for a dense and a sparse matrix.
std::vector<std::uint64_t> row_fingerprints(const Runtime& runtime, const Inputs& inputs,
                                            std::uint64_t salt);

struct RowFolds {
  std::vector<std::uint8_t> folds;
  Vector weights;  // the first of several copies has the weight of all, and the others have 0
};

// Deals the rows into folds of equal size, with exact copies together. The folds depend only on
// which rows are equal, so not on units or on the codes of levels.
//
// Where the inputs take few values, equal rows are separate observations that happen to agree, and
// are dealt apart: a fold would otherwise see only the targets that differ from its own.
// `most_levels` is the greatest number of levels in a column. Rows of weight 0 change nothing.
RowFolds deal_folds(const Runtime& runtime, const Inputs& inputs, const Inputs& targets,
                    Eigen::Ref<const Vector> weights, Index most_levels);

}  // namespace robustelm

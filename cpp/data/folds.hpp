// The folds within which a row's target is kept from vouching for itself.
#pragma once

#include <cstdint>
#include <vector>

#include "data/inputs.hpp"
#include "kernels/cells.hpp"
#include "runtime/random.hpp"

namespace robustelm {

using Folds = std::vector<std::uint8_t>;

// A hash of each row's values, the same for a dense and a sparse matrix.
std::vector<std::uint64_t> row_fingerprints(const Runtime& runtime, const Inputs& inputs,
                                            std::uint64_t salt);

// For each row, the first that has the same inputs and targets.
std::vector<Index> first_copies(const Runtime& runtime, const Inputs& inputs,
                                const Inputs& targets);

// Folds of equal size: each run of eight rows gets every fold, in a random order. Unless `firsts`
// is empty, a row shares the fold of its first copy, and one whose entry is -1 is passed over.
Folds draw_folds(Index rows, const std::vector<Index>& firsts, Random& random);

struct RowFolds {
  Folds folds;
  Vector weights;  // the first of several copies has the weight of all, and the others have 0
};

// The folds of a raw table, with exact copies together. They depend only on which rows are equal,
// so not on units or on the codes of levels.
//
// Where the inputs take few values, equal rows are separate observations that happen to agree, and
// are dealt apart: a fold would otherwise see only the targets that differ from its own.
// `most_levels` is the greatest number of levels in a column. Rows of weight 0 change nothing.
RowFolds deal_folds(const Runtime& runtime, const Inputs& inputs, const Inputs& targets,
                    Eigen::Ref<const Vector> weights, Index most_levels);

}  // namespace robustelm

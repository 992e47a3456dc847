// The folds within which a row's target is kept from vouching for itself.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/inputs.hpp"
#include "kernels/cells.hpp"
#include "runtime/random.hpp"

namespace robustelm {

using Folds = std::vector<std::uint8_t>;

// A hash of each row's values, the same for a dense and a sparse matrix.
std::vector<std::uint64_t> row_fingerprints(const Runtime& runtime, const Inputs& inputs,
                                            std::uint64_t salt);

struct Copies {
  std::vector<Index> firsts;  // for each row, the first that it is a copy of; -1 for weight 0
  Index distinct = 0;
  bool separate = false;  // some rows are equal, but are separate observations
};

// Rows with the same inputs and targets are copies of one observation, unless the columns take so
// few values that separate observations would agree as often. `separate` says which, if known.
Copies find_copies(const Runtime& runtime, const Inputs& inputs, const Inputs& targets,
                   Eigen::Ref<const Vector> weights, std::optional<bool> separate = {});

// Folds of equal size: each run of eight rows gets every fold, in a random order. Unless `firsts`
// is empty, a row shares the fold of its first copy, and one whose entry is -1 is passed over.
Folds draw_folds(Index rows, const std::vector<Index>& firsts, Random& random);

struct RowFolds {
  Folds folds;
  Vector weights;  // the first of several copies has the weight of all, and the others have 0
  bool separate;   // see Copies
};

// The folds of a raw table, with copies together. They depend only on which values are equal, so
// not on units or on the codes of levels. Rows of weight 0 change nothing.
RowFolds deal_folds(const Runtime& runtime, const Inputs& inputs, const Inputs& targets,
                    Eigen::Ref<const Vector> weights);

}  // namespace robustelm

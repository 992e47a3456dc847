// The training rows as the encoding's statistics see them.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cells.hpp"
#include "runtime/runtime.hpp"
#include "runtime/types.hpp"

namespace robustelm {

struct FoldedRows {
  Index count;
  const std::uint8_t* folds;
  const double* weights;  // only their ratios matter
};

// A column of levels.
struct Factor {
  const std::int32_t* codes;  // from 0 to levels - 1
  Index levels;
  bool ordered = false;  // they are bins of a quantity, but for the last, which is a gap
};

// A value for each level. Column k leaves out fold k, and the last leaves out nothing.
using FoldTable = Matrix;

}  // namespace robustelm

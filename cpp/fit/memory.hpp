// What a fit will need of memory, from its shapes alone. The figures err on the high side.
#pragma once

#include "fit/fit.hpp"

namespace robustelm {

// In bytes, as doubles: absurd shapes must give a large number, not an overflow.
struct MemoryNeed {
  double features = 0;  // the most columns that H can have
  double per_row = 0;   // H and the vectors beside it
  double fixed = 0;     // the layers, the linear system and the tuning sample
  double sums = 0;      // one set of a pass's sums
  double pass = 0;      // making or solving one, in place of all the above
};

MemoryNeed memory_need(Index rows, Index columns, Index outputs, const FitOptions& options,
                       bool sparse = false);

}  // namespace robustelm

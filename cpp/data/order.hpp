#pragma once

#include <vector>

#include "runtime/scalars.hpp"

namespace robustelm {

// The positions that sort the values. Equal ones keep their order.
std::vector<Index> ascending_order(const double* values, Index count);

}  // namespace robustelm

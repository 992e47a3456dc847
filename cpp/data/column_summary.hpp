// The weighted statistics of each input column, from which a scaling is made.
#pragma once

#include "data/inputs.hpp"

namespace robustelm {

struct ColumnSummary {
  Vector mean, deviation, least, greatest;
  Vector median, quartile_range;  // if asked for
};

// Throws if the inputs hold NaN or infinity. The weights are positive.
ColumnSummary summarise_columns(const Runtime& runtime, const Inputs& inputs, const Vector& weights,
                                bool quartiles);

}  // namespace robustelm

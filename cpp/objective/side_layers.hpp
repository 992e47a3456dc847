// What cells can tell about amounts, beside their means.
#pragma once

#include "objective/objective.hpp"
#include "objective/output.hpp"

namespace robustelm {

// Errors fall on rows whatever their inputs. So the few rejected amounts that make up much of the
// total are real extremes, if cells can tell which rows have them. `judged` teach the error model.
void admit_predictable_extremes(const Runtime& runtime, Output& output,
                                const std::vector<Index>& judged, FitSideLayer fit);

// A better layer for the logarithm of the noise's size. It keeps the outputs up to date.
CellLayer fit_spread(const Runtime& runtime, std::vector<Output>& outputs,
                     const std::vector<Index>& judged, FitSideLayer fit);

}  // namespace robustelm

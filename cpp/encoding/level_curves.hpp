// Each level's own curve in the columns of numbers, such as a product's response to its price.
//
// A curve is a cubic in a column's rank. Its coefficients become inputs, so the model need only
// learn one product of a coefficient and a column, however many levels there are.
#pragma once

#include "encoding/rows.hpp"

namespace robustelm {

struct LevelCurve {
  Index column;  // among the quantities
  FoldTable coefficients;
};

// The coefficients that predict rows left out. `leftover` has an additive fit's residuals.
std::vector<LevelCurve> level_curves(const FoldedRows& rows, const Factor& category,
                                     const std::vector<Factor>& quantities, const double* leftover);

}  // namespace robustelm

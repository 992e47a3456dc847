// Auto on a sparse X too wide for its search, whose sample of the rows is dense.
#pragma once

#include "auto/automatic.hpp"

namespace robustelm {

// The most columns that the search will see.
Index searched_columns(Index columns, bool sparse, const FitOptions& options);

inline bool needs_screening(const Inputs& inputs, const FitOptions& options) {
  return searched_columns(inputs.columns, inputs.row_starts != nullptr, options) < inputs.columns;
}

// Fits the columns that pass a screening, and returns a model of all columns that ignores the rest.
AutoFit fit_screened(const Runtime& runtime, const Data& data, const FitOptions& options);

}  // namespace robustelm

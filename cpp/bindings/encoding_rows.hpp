// Views of the arrays that the encoding's statistics take.
#pragma once

#include "bindings/convert.hpp"
#include "encoding/rows.hpp"

namespace robustelm::bindings {

using FactorCodes = py::array_t<std::int32_t, kPlainArray>;
using SmallCodes = py::array_t<std::uint8_t, kPlainArray>;

template <class Array>
bool all_within(const Array& array, double low, double high) {
  return std::all_of(array.data(), array.data() + array.size(),
                     [&](double value) { return value >= low && value <= high; });
}

FoldedRows to_folded_rows(const SmallCodes& folds, const Doubles& weights);
// From (codes, levels, ordered), where the codes are an array of int32 that needs no conversion.
Factor to_factor(py::handle factor, const FoldedRows& rows);
std::vector<Factor> to_factors(const py::list& factors, const FoldedRows& rows);
// The rows of a matrix, each of which has a value for each of the `rows`.
std::vector<const double*> to_series(const Doubles& matrix, const FoldedRows& rows);

}  // namespace robustelm::bindings

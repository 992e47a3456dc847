// A raw table as finite numbers. The table comes as a matrix of numbers, seconds since 1970 and the
// codes of levels, with NaN for a missing value.
#pragma once

#include <cstdint>
#include <vector>

#include "data/inputs.hpp"

namespace robustelm {

// How a raw value x becomes an encoded one, given a parameter p. As Step in _input/terms.py.
enum class EncodingStep : std::uint8_t {
  value,     // x
  constant,  // p
  lookup,    // table[p + x]
  sine,      // sin(2 pi x / p)
  cosine,    // cos(2 pi x / p)
  weekday    // 1 on day p of the week, counted from Monday, and else 0
};

// One encoded column.
struct EncodingTerm {
  Index source;
  EncodingStep step;
  double parameter;
  double fill;  // the result for a missing value
};

// Writes raw.rows rows of one value for each term. Throws if a lookup falls outside the table.
void encode_rows(const Runtime& runtime, const Inputs& raw, const std::vector<EncodingTerm>& terms,
                 Eigen::Ref<const Vector> table, double* out);

}  // namespace robustelm

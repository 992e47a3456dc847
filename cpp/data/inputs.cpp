#include "data/inputs.hpp"

#include <cmath>
#include <cstring>
#include <stdexcept>
#include <string>

#include "data/sparse.hpp"

namespace robustelm {
namespace {

// Tests the exponent's bits, because an integer reduction vectorises where a comparison doesn't.
bool all_finite(const double* values, Index count) {
  constexpr std::uint64_t kExponent = 0x7ffULL << 52, kExponentUnit = 1ULL << 52;
  std::uint64_t carries = 0;
  for (Index j = 0; j < count; ++j) {
    std::uint64_t bits;
    std::memcpy(&bits, values + j, sizeof bits);
    carries |= (bits & kExponent) + kExponentUnit;
  }
  return carries >> 63 == 0;
}

}  // namespace

Inputs Inputs::view_of(const Matrix& matrix) {
  return {matrix.data(), Precision::float64, matrix.rows(), matrix.cols(), matrix.cols()};
}

Inputs Inputs::slice(Index begin, Index count) const {
  Inputs part = *this;
  part.rows = count;
  if (row_starts) {
    part.row_starts += begin;
  } else {
    with_scalar(precision, [&](auto zero) {
      part.values = static_cast<const decltype(zero)*>(values) + begin * row_stride;
    });
  }
  return part;
}

void Inputs::copy(Index row, Index first, Index width, double* out) const {
  with_scalar(precision, [&](auto zero) {
    const auto* source = static_cast<const decltype(zero)*>(values);
    if (row_starts) {
      std::fill_n(out, width, 0.0);
      for (auto entry = row_starts[row]; entry < row_starts[row + 1]; ++entry) {
        const Index j = column_ids[entry] - first;
        if (j >= 0 && j < width) out[j] += source[entry];
      }
      return;
    }
    source += row * row_stride + first * column_stride;
    if (column_stride == 1) {  // apart, so that it vectorises
      for (Index j = 0; j < width; ++j) out[j] = source[j];
    } else {
      for (Index j = 0; j < width; ++j) out[j] = source[j * column_stride];
    }
  });
}

void Inputs::require_finite() const {
  const double* first = in_place<double>(0);
  if (first && row_stride == columns && all_finite(first, rows * columns)) return;
  Vector row(columns);
  for (Index i = 0; i < rows; ++i) {
    if (row_starts) {
      bool finite = true;
      for_each_nonzero(*this, i, row.data(), [&](Index, double x) { finite &= std::isfinite(x); });
      if (finite) continue;
    }
    copy(i, 0, columns, row.data());
    if (all_finite(row.data(), columns)) continue;
    Index j = 0;
    while (std::isfinite(row[j])) ++j;
    throw std::invalid_argument(std::string(name) + " contains " +
                                (std::isnan(row[j]) ? "NaN" : "infinity") + " at row " +
                                std::to_string(i) + ", column " + std::to_string(j));
  }
}

}  // namespace robustelm

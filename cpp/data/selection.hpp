// Order statistics by std::nth_element, where a weight counts as that many copies of its row.
#pragma once

#include "runtime/types.hpp"

namespace robustelm {

// The median of |x| for a standard normal x, as the methods' sources round it.
inline constexpr double kNormalQuartile = 0.6745;

// The quantile with NumPy's linear interpolation. `weights` are positive, or empty for all ones.
double quantile(const Vector& values, const Vector& weights, double share);

// How much weight the share `keep` of the rows has: rounded down to whole rows, and at least one.
double kept_weight(const Vector& weights, double keep);

// The weights of the rows of least value that add up to `budget`, and 0 for the others. Ties go
// to the lower index, and the row at the cut is kept in part.
Vector keep_least(const Vector& values, const Vector& weights, double budget);

// The Euclidean norm of each row, without overflow.
Vector row_norms(const Matrix& rows);

}  // namespace robustelm

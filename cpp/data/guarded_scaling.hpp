// Auto's scaling of the inputs, which a few wild values can't upset.
#pragma once

#include "data/sample.hpp"
#include "data/scaling.hpp"

namespace robustelm {

// The size of a telling change in each column: its deviation, or half the range of a category,
// since a rare category is no further from the others than a common one.
Vector column_spreads(const Matrix& columns, const Vector& weights);

// Standardises the bulk of each column, and clips a little beyond its ends.
// With `trimmed` above 0, a long tail is clipped short of that share of the rows.
Scaling learn_guarded_scaling(const Runtime& runtime, const Sample& sample, double trimmed = 0);

// 1 for each row with a wild input that hardly another row shares. Clipping puts it at the column's
// end, where it doesn't belong, and where too few rows could say what such a value means.
Vector lone_strays(const Matrix& inputs, const Scaling& scaling);

}  // namespace robustelm

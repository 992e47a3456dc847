// Sums of outer products. Only the upper triangle of such a matrix has meaning.
#pragma once

#include "kernels/padding.hpp"
#include "runtime/runtime.hpp"

namespace robustelm {

// The rows whose products are summed in T before the sum joins the float64 total.
inline constexpr Index kGramDepth = 256;

// The padded shape that a Gram matrix of that size must have.
inline Index gram_rows(Index size) { return round_up(size, kTileHeight); }
inline Index gram_stride(Index size) { return padded<float>(size); }

// Adds sign * rows * rows' to `gram`.
void add_row_products(const Runtime& runtime, Rows<const double> rows, double sign,
                      Rows<double> gram);

// Some rows of padded features, with a weight for each. `targets` has all the rows.
template <class Stored>
struct MomentRows {
  Rows<const Stored> features;
  Rows<const double> targets;
  const Index* ids;
  const double* weights;
  Index count;
};

// Adds sign * (sum of w a a') to `gram`, where a = [h - shift, 1, target]. Products are in T.
template <class T, class Stored>
void add_moments(const Runtime& runtime, const MomentRows<Stored>& rows, const double* shift,
                 double sign, Rows<double> gram);

}  // namespace robustelm

// Sums of outer products: the Gram matrix of rows that the caller writes block by block.
#pragma once

#include "kernels/lookahead.hpp"
#include "runtime/runtime.hpp"

namespace robustelm {

// The rows whose products are summed in T before the sum joins the float64 total.
inline constexpr Index kGramDepth = 256;

// Rows stored as panels, so that the product reads memory in order.
template <class T>
struct PackedRows {
  T* data;
  Index panel_stride;
  // Places left empty before column 0. A narrow panel is slow, and the first panel is the
  // one that the upper triangle uses least.
  Index indent;

  // The first column of the next panel. Values are consecutive up to there.
  Index panel_end(Index column) const { return round_up(column + indent + 1, kPanel<T>) - indent; }

  T* at(Index row, Index column) const {
    const Index place = column + indent;
    return data + place / kPanel<T> * panel_stride + row * kPanel<T> + place % kPanel<T>;
  }
};

// Writes rows begin to begin + count as rows 0 to count of the target.
template <class T>
using RowWriter = Callback<void(Index begin, Index count, PackedRows<T> target)>;

// Zeros, padded to whole registers, for `add_gram` to add to.
Matrix zero_gram(Index columns);

// Adds sign * (sum of a a') over the rows a to `gram`. Only its upper triangle has meaning.
// `source` is what `write` reads, if it is worth fetching early.
template <class T>
void add_gram(const Runtime& runtime, Index rows, Index columns, RowWriter<T> write, double sign,
              Matrix& gram, const RowAddresses& source = {});

}  // namespace robustelm

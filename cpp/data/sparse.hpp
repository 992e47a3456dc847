// Sparse inputs read by their non-zeros, at a cost that doesn't grow with the number of columns.
#pragma once

#include <vector>

#include "data/inputs.hpp"

namespace robustelm {

// Up to this many columns a sparse row is simply made dense, and gives the same bits as a dense
// one.
inline constexpr Index kMostDensifiedColumns = 256;

inline bool is_wide_sparse(const Inputs& inputs) {
  return inputs.row_starts && inputs.columns > kMostDensifiedColumns;
}

// Calls `use(column, value)` once for each non-zero of a sparse row. Entries may come in any order,
// and those of one column add up. `scratch` has a place for each column, and needs no clearing.
template <class Use>
void for_each_nonzero(const Inputs& inputs, Index row, double* scratch, const Use& use) {
  const std::int64_t* ids = inputs.column_ids;
  const Index begin = inputs.row_starts[row], end = inputs.row_starts[row + 1];
  with_scalar(inputs.precision, [&](auto zero) {
    const auto* values = static_cast<const decltype(zero)*>(inputs.values);
    for (Index entry = begin; entry < end; ++entry) scratch[ids[entry]] = 0;
    for (Index entry = begin; entry < end; ++entry) scratch[ids[entry]] += values[entry];
  });
  for (Index entry = begin; entry < end; ++entry) {
    if (const double value = std::exchange(scratch[ids[entry]], 0.0); value != 0) {
      use(ids[entry], value);
    }
  }
}

// The same non-zeros, column by column.
class SparseColumns {
 public:
  struct Entry {
    Index row;
    double value;
  };
  struct Column {
    const Entry *first, *last;

    const Entry* begin() const { return first; }
    const Entry* end() const { return last; }
    Index size() const { return last - first; }
  };

  explicit SparseColumns(const Inputs& inputs);

  Column operator[](Index j) const {
    return {entries_.data() + starts_[j], entries_.data() + ends_[j]};
  }

 private:
  std::vector<Index> starts_, ends_;
  Buffer<Entry> entries_;
};

}  // namespace robustelm

// A read-only view of the caller's X: dense with any strides, or compressed sparse rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/runtime.hpp"

namespace robustelm {

struct Inputs {
  const void* values = nullptr;
  Precision precision = Precision::float64;
  Index rows = 0, columns = 0;
  Index row_stride = 0, column_stride = 1;   // dense, in elements
  const std::int64_t* row_starts = nullptr;  // sparse, with rows + 1 entries
  const std::int64_t* column_ids = nullptr;  // sparse
  const char* name = "X";                    // for messages

  static Inputs view_of(const Matrix& matrix);

  // Rows begin to begin + count, as a view.
  Inputs slice(Index begin, Index count) const;

  // Copies `width` values of one row, from column `first` on.
  void copy(Index row, Index first, Index width, double* out) const;

  // Copies a whole row. If it holds NaN or infinity, throws as `require_finite` does.
  void read(Index row, double* out) const;

  // Throws std::invalid_argument that names the first NaN or infinity.
  void require_finite() const;
};

}  // namespace robustelm

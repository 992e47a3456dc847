// A read-only view of the caller's X: dense with any strides, or compressed sparse rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "runtime/runtime.hpp"
#include "runtime/types.hpp"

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

  // The caller's own row if it is consecutive values of type T, else null.
  template <class T>
  const T* in_place(Index row) const {
    const bool same = (precision == Precision::float32) == std::is_same_v<T, float>;
    if (!same || column_stride != 1 || row_starts) return nullptr;
    return static_cast<const T*>(values) + row * row_stride;
  }

  // A whole row in float64, in place or copied to `scratch`. It may hold NaN or infinity.
  const double* read(Index row, double* scratch) const {
    if (const double* own = in_place<double>(row)) return own;
    copy(row, 0, columns, scratch);
    return scratch;
  }

  // Throws std::invalid_argument that names the first NaN or infinity.
  void require_finite() const;
};

}  // namespace robustelm

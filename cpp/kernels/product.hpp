// Products of a block of rows with a matrix that is packed once and used many times.
#pragma once

#include <vector>

#include "kernels/padding.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {

// The rows that a task multiplies at a time: enough to reuse each panel, few enough for the cache.
inline constexpr Index kBlockRows = 32;

template <class T>
class PackedMatrix {
 public:
  // A null `bias` is zero. Zeros at the foot of a panel are skipped, which halves the cost of an
  // upper triangular matrix.
  explicit PackedMatrix(Rows<const double> matrix, const double* bias = nullptr);

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }

  // Whether it can stay in the second-level cache from one block of rows to the next.
  bool cached() const { return rows_ * columns_ * sizeof(T) <= 512 << 10; }

  // out = a * matrix + bias, for `count` rows. Writes padded<T>(columns()) values a row. A row's
  // result doesn't depend on the rows beside it.
  void multiply(const T* a, Index a_stride, Index count, T* out, Index out_stride) const;

  // out += the sum of values[k] * row ids[k]: the product with a sparse row, without the bias.
  void add_rows(const Index* ids, const T* values, Index count, T* out) const;

 private:
  Index rows_, columns_;
  Buffer<T> panels_;  // each panel is its bias, then its rows
  std::vector<Index> depths_;
};

}  // namespace robustelm

// Columns as one byte for each value: the number of cut points below it.
#pragma once

#include <cstdint>
#include <vector>

#include "data/inputs.hpp"
#include "kernels/cells.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {

inline constexpr Index kMostCuts = 255;

// Ascending and distinct. A value lies above cut `b` exactly if its bin is greater than `b`.
class Cuts {
 public:
  explicit Cuts(std::vector<double> points);

  // Between all distinct values if they are few, else at evenly spaced shares of them.
  static Cuts among(const Vector& values);

  Index size() const { return size_; }
  double operator[](Index cut) const { return points_[cut]; }

  void bin(const double* values, Index count, Bin* out) const;

 private:
  Index size_, first_step_;
  std::vector<double> points_;  // padded with infinity, to one less than a power of two
};

// Writes the ascending `columns` of some rows, each column `stride` values after the last.
void gather_columns(const Inputs& inputs, Index begin, Index count,
                    const std::vector<Index>& columns, double* out, Index stride);

// The training rows of a cell layer.
class BinnedTable {
 public:
  // Cut points are found on the rows `sample`. `columns` ascend; constant ones are left out.
  BinnedTable(const Runtime& runtime, const Inputs& inputs, const std::vector<Index>& columns,
              const std::vector<Index>& sample);

  // Appends values that aren't a column of the inputs, under the number `source`.
  void append(const Runtime& runtime, Index source, const Vector& values,
              const std::vector<Index>& sample);

  void keep_first(Index count) { columns_.erase(columns_.begin() + count, columns_.end()); }

  Index rows() const { return rows_; }
  Index columns() const { return static_cast<Index>(columns_.size()); }
  Index source(Index column) const { return columns_[column].source; }
  const Cuts& cuts(Index column) const { return columns_[column].cuts; }
  const Bin* bins(Index column) const { return columns_[column].bins.data(); }

 private:
  struct Column {
    Index source;
    Cuts cuts;
    std::vector<Bin> bins;
  };

  Index rows_;
  std::vector<Column> columns_;
};

}  // namespace robustelm

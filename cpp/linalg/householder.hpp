// A = Q R from Eigen's reflections, in steps that are threaded and can be interrupted.
//
// Matrices are passed transposed, a column of A in each row, so that columns are contiguous.
#pragma once

#include <optional>
#include <vector>

#include "runtime/runtime.hpp"
#include "runtime/types.hpp"

namespace robustelm {

class Householder {
 public:
  // Reduces the first `count` columns, and applies Q' to the rest. With a `threshold` it takes the
  // longest column first, and stops when none is longer than that.
  Householder(const Runtime& runtime, Matrix columns, Index count,
              std::optional<double> threshold = {});

  Index rank() const { return static_cast<Index>(factors_.size()); }

  // The column of A that stands at each place.
  const std::vector<Index>& order() const { return order_; }

  // The first rank() rows of Q'A, transposed.
  Matrix reduced() const;

  // Each row v becomes Q v.
  void apply(Matrix& vectors) const;

 private:
  void reflect(Index step, double* column) const;
  void add_reflection();

  const Runtime& runtime_;
  Matrix columns_;
  std::vector<double> factors_;
  std::vector<Index> order_;
};

}  // namespace robustelm

// The feature matrix H, stored once in its own precision, and the passes over its rows.
//
// Coefficients are matrices with a row for each output: its L coefficients, then its intercept.
#pragma once

#include <vector>

#include "features/network.hpp"
#include "kernels/sweep.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {

// Some of the rows, each with a positive weight.
struct WeightedRows {
  std::vector<Index> rows;
  std::vector<double> weights;

  WeightedRows() = default;
  // The rows whose weight is positive.
  explicit WeightedRows(const Vector& all);

  void add(Index row, double weight) {
    rows.push_back(row);
    weights.push_back(weight);
  }
  Index size() const { return static_cast<Index>(rows.size()); }
};

class Design {
 public:
  // `runtime` must outlive the design.
  Design(const Runtime& runtime, const Network& network, const Inputs& inputs, Precision precision);

  // A copy of some rows of another design.
  Design(const Design& whole, const std::vector<Index>& rows);

  const Runtime& runtime() const { return runtime_; }
  Precision precision() const { return precision_; }
  Index rows() const { return rows_; }
  Index columns() const { return columns_; }

  template <class T>
  const T* row(Index i) const {
    return reinterpret_cast<const T*>(storage_.data()) + i * stride_;
  }
  Index stride() const { return stride_; }
  template <class T>
  Rows<const T> view() const {
    return {row<T>(0), rows_, columns_, stride_};
  }

  // Rows begin to begin + count, in float64.
  Matrix block(Index begin, Index count) const;

  // The weighted mean of a few rows spread over H. Sums about it keep their digits.
  Vector rough_mean(const Vector& weights) const;

  // [H 1] coef', as rows x outputs.
  Matrix fitted(const Matrix& coef) const;

  // One read of H that fills `fitted` and `pull`, sets `gradient` to pull' [H 1], and returns the
  // loss.
  double sweep(const Matrix& coef, Pull fill, Matrix& fitted, Matrix& pull, Matrix& gradient) const;

  // Adds sign * (sum of w a a') to `moments`, a zero_gram, where a = [h - shift, 1, target].
  // `shift` is rounded to the design's precision, as `rough_mean` gives it.
  void add_moments(const WeightedRows& rows, const Vector& shift, const Matrix& targets,
                   double sign, Precision arithmetic, Matrix& moments) const;

 private:
  const Runtime& runtime_;
  Precision precision_;
  Index rows_, columns_, stride_;
  Buffer<std::byte> storage_;
  mutable unsigned passes_ = 0;  // they alternate in direction, which changes no result
};

}  // namespace robustelm

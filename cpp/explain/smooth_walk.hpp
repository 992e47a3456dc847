// The smooth layer's scores of a row whose inputs change a few at a time. Each change moves the
// first layer's sums by one row of its weights, so a step's cost doesn't grow with the inputs.
#pragma once

#include "features/network.hpp"
#include "kernels/product.hpp"

namespace robustelm {

class SmoothWalk {
 public:
  // Of the row at which the walk stands.
  struct State {
    std::vector<double> sums;  // the first layer's, and then each score's direct part
    std::vector<double> scratch;
  };

  // `coef` has a row for each score: its coefficients, then its intercept.
  SmoothWalk(const Network& network, const Matrix& coef);

  Index scores() const { return intercepts_.size(); }
  double flops_per_step() const;

  // Whether the scores depend on an input at all.
  bool reads(Index input) const;

  // Applies the network's scaling in place.
  void scale(double* row) const;

  // Returns the sums of a scaled row.
  std::vector<double> sums_of(const double* scaled) const;

  // `change` is that of the scaled input.
  void move(Index input, double change, State& state) const;

  void score(State& state, double* out) const;

 private:
  Scaling scaling_;
  Activation activation_;
  Index nodes_ = 0, widest_ = 0;  // of the first layer and of any, padded
  Matrix slopes_;                 // inputs x sums
  std::vector<double> biases_;
  std::vector<PackedMatrix<double>> deeper_;
  Matrix coef_;  // scores x the last layer's nodes
  Vector intercepts_;
};

}  // namespace robustelm

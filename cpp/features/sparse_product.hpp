// Scaled sparse rows times the first layer's weights, at the cost of their non-zeros.
//
// Scaling makes a row dense, but it still differs from the scaled row of zeros, z0, only at its
// non-zeros. So z W + b = (z0 W + b) + (z - z0) W, of which the first term is computed once.
#pragma once

#include "features/block.hpp"

namespace robustelm {

template <class T>
class SparseProduct {
 public:
  SparseProduct(const Scaling& scaling, const PackedMatrix<T>& weights);

  // As `weights.multiply` on the dense rows, to rounding.
  void multiply(const ScaledRows<T>& rows, const PackedMatrix<T>& weights, T* out,
                Index stride) const;

 private:
  Vector origin_;         // z0, but 0 in the far columns
  std::vector<T> start_;  // origin W + b
  // Where z0 is so large that taking it out again would cost digits. Such a column has few zeros.
  std::vector<Index> far_columns_;
};

}  // namespace robustelm

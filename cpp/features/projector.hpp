// A network packed for the kernels: turns a block of inputs into a block of features.
#pragma once

#include "features/network.hpp"
#include "kernels/product.hpp"

namespace robustelm {

template <class T>
class Projector {
 public:
  explicit Projector(const Network& network);

  Index features() const { return features_; }
  // The distance between rows of the output. The padding is zero.
  Index stride() const { return padded<T>(features_); }
  double flops_per_row() const { return flops_per_row_; }

  // The rows to project at a time. Weights too large for the cache need more to repay each read.
  Index block_rows(Index usual) const { return large_weights_ ? 3 * kBlockRows : usual; }

  // The scratch space, in doubles, that projecting `rows` rows at a time needs.
  Index scratch_size(Index rows) const;

  // The output `fetch_ahead` values further on is brought into the cache meanwhile.
  void project(const Inputs& inputs, Index begin, Index count, T* out, double* scratch,
               Index fetch_ahead = 0) const;

 private:
  Scaling scaling_;
  std::vector<PackedMatrix<T>> layers_;
  Activation activation_;
  Index inputs_, nodes_, features_;
  Index inner_stride_ = 0;  // of the widest layer before the last
  double flops_per_row_;
  bool large_weights_ = false;
};

}  // namespace robustelm

// A network packed for the kernels: a list of blocks that turns a few rows into their features.
#pragma once

#include "features/block.hpp"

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
  Index block_rows(Index usual) const { return many_rows_ ? 3 * kBlockRows : usual; }

  // The scratch space, in doubles, that projecting `rows` rows at a time needs.
  Index scratch_size(Index rows) const;

  // The output `fetch_ahead` values further on is brought into the cache meanwhile.
  void project(const Inputs& inputs, Index begin, Index count, T* out, double* scratch,
               Index fetch_ahead = 0) const;

 private:
  Scaling scaling_;
  std::vector<std::unique_ptr<FeatureBlock<T>>> blocks_;
  Index features_ = 0;
  double flops_per_row_;
  bool many_rows_ = false;
};

}  // namespace robustelm

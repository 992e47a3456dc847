#include "features/projector.hpp"

namespace robustelm {

template <class T>
Projector<T>::Projector(const Network& network)
    : scaling_(network.scaling), flops_per_row_(kFlopsPerValue * network.inputs()) {
  if (!network.layers.empty()) blocks_.push_back(dense_nodes<T>(network));
  if (network.direct) blocks_.push_back(direct_links<T>(network));
  for (const auto& block : blocks_) {
    features_ += block->width();
    flops_per_row_ += block->flops_per_row();
    many_rows_ |= block->wants_many_rows();
  }
}

template <class T>
Index Projector<T>::scratch_size(Index rows) const {
  Index most = 0;
  for (const auto& block : blocks_) most = std::max(most, block->scratch_size(rows));
  return ScaledRows<T>::scratch_size(scaling_.offset.size(), rows) + most;
}

template <class T>
void Projector<T>::project(const Inputs& inputs, Index begin, Index count, T* out, double* scratch,
                           Index fetch_ahead) const {
  ScaledRows<T> rows(inputs, scaling_, begin, count, scratch);
  T* spare = reinterpret_cast<T*>(scratch + rows.scratch_size(inputs.columns, count));
  // Without a block nothing reads the inputs, yet bad ones are refused.
  if (blocks_.empty()) rows.dense();
  T* next = out;
  for (const auto& block : blocks_) {
    block->write(rows, next, stride(), spare, fetch_ahead);
    next += block->width();
  }
  for (Index i = 0; i < count && features_ < stride(); ++i) {
    std::fill(out + i * stride() + features_, out + (i + 1) * stride(), T(0));
  }
}

template class Projector<float>;
template class Projector<double>;

}  // namespace robustelm

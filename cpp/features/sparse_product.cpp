#include "features/sparse_product.hpp"

#include <cmath>

#include "data/sparse.hpp"

namespace robustelm {
namespace {

// A standardised column whose zero lies further out than this is over 94 % non-zeros.
constexpr double kFurthestOrigin = 4;

bool is_far(double scaled_zero) { return !(std::abs(scaled_zero) <= kFurthestOrigin); }

}  // namespace

template <class T>
SparseProduct<T>::SparseProduct(const Scaling& scaling, const PackedMatrix<T>& weights)
    : origin_(weights.rows()), start_(padded<T>(weights.columns())) {
  for (Index j = 0; j < origin_.size(); ++j) {
    origin_[j] = scaling.of(j, 0);
    if (!is_far(origin_[j])) continue;
    far_columns_.push_back(j);
    origin_[j] = 0;
  }
  const Eigen::Matrix<T, Eigen::Dynamic, 1> rounded = origin_.cast<T>();
  weights.multiply(rounded.data(), 0, 1, start_.data(), 0);
}

template <class T>
void SparseProduct<T>::multiply(const ScaledRows<T>& rows, const PackedMatrix<T>& weights, T* out,
                                Index stride) const {
  std::vector<Index> ids;
  std::vector<T> steps;
  double* scratch = rows.row_scratch();
  for (Index i = 0; i < rows.count; ++i, out += stride) {
    ids.clear();
    steps.clear();
    const auto add = [&](Index j, double x) {
      if (!std::isfinite(x)) rows.inputs.require_finite();
      ids.push_back(j);
      steps.push_back(static_cast<T>(rows.scaling.of(j, x) - origin_[j]));
    };
    for_each_nonzero(rows.inputs, rows.begin + i, scratch, add);
    // A far column counts even where it is zero. The scratch marks those that were not.
    for (const Index j : far_columns_) scratch[j] = 0;
    for (std::size_t k = 0; k < ids.size() && !far_columns_.empty(); ++k) scratch[ids[k]] = 1;
    for (const Index j : far_columns_) {
      if (scratch[j] == 0) add(j, 0);
    }
    std::copy(start_.begin(), start_.end(), out);
    weights.add_rows(ids.data(), steps.data(), static_cast<Index>(ids.size()), out);
  }
}

template class SparseProduct<float>;
template class SparseProduct<double>;

}  // namespace robustelm

#include "linalg/posterior.hpp"

#include "features/projector.hpp"
#include "kernels/vectors.hpp"

namespace robustelm {
namespace {

// `load(begin, count, out, thread)` writes rows of features, padded<T>(features) apart.
template <class T, class Load>
Vector leverages_of(const Runtime& runtime, int threads, const Posterior& posterior, Index rows,
                    const Load& load) {
  using Row = Eigen::Matrix<T, Eigen::Dynamic, 1>;
  const PackedMatrix<T> basis(posterior.basis);
  const Row mean = posterior.centre.mean.cast<T>();
  const Index stride = padded<T>(mean.size()), rank = padded<T>(basis.columns());
  const Blocks blocks{rows, kBlockRows};
  const PerThread<T> space(threads, kBlockRows * (stride + rank));
  Vector result(rows);
  runtime.run(threads, blocks.count(), [&](Index block, int thread) {
    const Index begin = blocks.begin(block), count = blocks.length(block);
    T *centred = space[thread], *whitened = centred + kBlockRows * stride;
    load(begin, count, centred, thread);
    for (Index i = 0; i < count; ++i)
      add_multiple(T(-1), mean.data(), mean.size(), centred + i * stride);
    basis.multiply(centred, stride, count, whitened, rank);
    for (Index i = 0; i < count; ++i) {
      const T *u = centred + i * stride, *v = whitened + i * rank;
      double form = dot(v, v, rank);
      if (posterior.isotropic > 0) form = posterior.isotropic * dot(u, u, mean.size()) - form;
      result[begin + i] = posterior.centre.reciprocal_weight + std::max(form, 0.0);
    }
  });
  return result;
}

int leverage_threads(const Runtime& runtime, const Posterior& posterior, Index rows) {
  return runtime.threads_for(ceil_div(rows, kBlockRows), 1.0 * rows * posterior.basis.size());
}

}  // namespace

Matrix Centre::with_intercept(const Matrix& slopes, const Vector& level) const {
  Matrix coef(slopes.rows(), slopes.cols() + 1);
  coef.leftCols(slopes.cols()) = slopes;
  for (Index k = 0; k < coef.rows(); ++k) {
    coef(k, slopes.cols()) = level[k] - slopes.row(k).dot(mean);
  }
  return coef;
}

Matrix Centre::solve(const Matrix& gradient, Callback<Matrix(const Matrix&)> invert) const {
  const Vector total = gradient.col(mean.size());
  return with_intercept(
      invert(gradient.leftCols(mean.size()) - total.lazyProduct(mean.transpose())),
      total * reciprocal_weight);
}

Vector leverages(const Posterior& posterior, const Design& design) {
  const int threads = leverage_threads(design.runtime(), posterior, design.rows());
  return with_scalar(design.precision(), [&](auto zero) {
    using T = decltype(zero);
    return leverages_of<T>(design.runtime(), threads, posterior, design.rows(),
                           [&](Index begin, Index count, T* out, int) {
                             std::copy_n(design.row<T>(begin), count * design.stride(), out);
                           });
  });
}

// Always in float64, because the dual form's difference cancels.
Vector leverages(const Runtime& runtime, const Posterior& posterior, const Network& network,
                 const Inputs& inputs) {
  const Projector<double> projector(network);
  const int threads = leverage_threads(runtime, posterior, inputs.rows);
  const PerThread<double> scratch(threads, projector.scratch_size(kBlockRows));
  return leverages_of<double>(runtime, threads, posterior, inputs.rows,
                              [&](Index begin, Index count, double* out, int thread) {
                                projector.project(inputs, begin, count, out, scratch[thread]);
                              });
}

}  // namespace robustelm

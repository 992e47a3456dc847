#include "linalg/householder.hpp"

#include <Eigen/Householder>
#include <numeric>

#include "kernels/vectors.hpp"

namespace robustelm {
namespace {

// Without pivoting, this many reflections meet a column while it is in cache.
constexpr Index kReflectionsAtOnce = 16;

}  // namespace

void Householder::reflect(Index step, double* column) const {
  const Index length = columns_.cols() - step - 1;
  const double* direction = &columns_(step, step) + 1;
  const double amount = factors_[step] * (column[step] + dot(direction, column + step + 1, length));
  column[step] -= amount;
  add_multiple(-amount, direction, length, column + step + 1);
}

void Householder::add_reflection() {
  const Index step = rank();
  double factor, diagonal;
  Eigen::Map<Vector>(&columns_(step, step), columns_.cols() - step)
      .makeHouseholderInPlace(factor, diagonal);
  columns_(step, step) = diagonal;
  factors_.push_back(factor);
}

Householder::Householder(const Runtime& runtime, Matrix columns, Index count,
                         std::optional<double> threshold)
    : runtime_(runtime), columns_(std::move(columns)), order_(count) {
  std::iota(order_.begin(), order_.end(), 0);
  const Index length = columns_.cols(), steps = std::min(count, length);
  Vector norms = columns_.rowwise().norm();
  while (rank() < steps) {
    const Index begin = rank(), end = std::min(steps, begin + (threshold ? 1 : kReflectionsAtOnce));
    if (threshold) {
      Index longest;
      if (norms.segment(begin, count - begin).maxCoeff(&longest) <= *threshold) return;
      columns_.row(begin).swap(columns_.row(begin + longest));
      std::swap(order_[begin], order_[begin + longest]);
    }
    for (Index j = begin; j < end; ++j) {
      for (Index step = begin; step < j; ++step) reflect(step, &columns_(j, 0));
      add_reflection();
    }
    const Blocks rest{columns_.rows() - end, 8};
    const double flops = 12.0 * rest.rows * (length - begin) * (end - begin);
    runtime.run(runtime.threads_for(rest.count(), flops), rest.count(), [&](Index block, int) {
      for (Index j = end + rest.begin(block), last = j + rest.length(block); j < last; ++j) {
        for (Index step = begin; step < end; ++step) reflect(step, &columns_(j, 0));
        if (threshold) norms[j] = columns_.row(j).tail(length - end).norm();
      }
    });
  }
}

Matrix Householder::reduced() const {
  Matrix result = columns_.leftCols(rank());
  for (Index j = 0; j < rank(); ++j) result.row(j).tail(rank() - j - 1).setZero();
  return result;
}

void Householder::apply(Matrix& vectors) const {
  const Blocks blocks{vectors.rows(), 8};
  const int threads = runtime_.threads_for(blocks.count(), 12.0 * vectors.size() * rank());
  runtime_.run(threads, blocks.count(), [&](Index block, int) {
    for (Index step = rank() - 1; step >= 0; --step) {
      for (Index i = 0; i < blocks.length(block); ++i) {
        reflect(step, &vectors(blocks.begin(block) + i, 0));
      }
    }
  });
}

}  // namespace robustelm

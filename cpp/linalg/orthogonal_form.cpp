// Least squares on [sqrt(W) H; sqrt(ridge)] by a complete orthogonal factorisation, which doesn't
// square the condition number and reveals the rank.
#include <cmath>
#include <numeric>

#include "linalg/form.hpp"
#include "linalg/householder.hpp"

namespace robustelm {
namespace {

// The inverse of a lower triangular matrix, transposed.
Matrix inverse_transposed(const Runtime& runtime, const Eigen::Ref<const Matrix>& lower) {
  const Index size = lower.rows();
  Matrix result = Matrix::Identity(size, size);
  const Blocks blocks{size, 8};
  const auto invert = [&](Index block, int) {
    const Index first = blocks.begin(block);
    for (Index i = first; i < size; ++i) {
      const auto known = lower.row(i).segment(first, i - first);
      for (Index j = first; j < first + blocks.length(block); ++j) {
        result(j, i) =
            (result(j, i) - known.dot(result.row(j).segment(first, i - first))) / lower(i, i);
      }
    }
  };
  runtime.run(runtime.threads_for(blocks.count(), 1.0 * size * size * size), blocks.count(), invert,
              Schedule::in_order);
  return result;
}

// [H y] = Q [T c] for an orthonormal Q and a T of full row rank.
struct Reduction {
  Matrix columns;  // those of T, which is upper triangular in this order, then those of c
  std::vector<Index> order;
};

class OrthogonalForm final : public Form {
 public:
  explicit OrthogonalForm(const Problem& problem) : problem_(problem) {}

  bool factor(const Vector& weights, const Vector& penalties) override {
    const Index features = problem_.features();
    const WeightedRows active(weights);
    find_centre(active);
    Reduction reduction = reveal_rank(compress(active), weights.sum());
    // The ridge comes second: beside it, rounding errors in H would pass for information.
    if (penalties.maxCoeff() > 0) {
      const Index rank = reduction.columns.cols();
      Matrix stacked = Matrix::Zero(reduction.columns.rows(), rank + features);
      for (Index j = 0; j < stacked.rows(); ++j) {
        stacked.row(j < features ? reduction.order[j] : j).head(rank) = reduction.columns.row(j);
      }
      stacked.rightCols(features).diagonal() = penalties.cwiseSqrt();
      reduction = reveal_rank(std::move(stacked), 0);
    }
    find_basis(reduction);
    rotated_targets_ = reduction.columns.bottomRows(problem_.outputs());
    return true;
  }

  Matrix solve() const override {
    return posterior_.centre.with_intercept(expand(rotated_targets_), levels_);
  }

  Matrix step(const Matrix&, const Evaluation&, const Matrix& descent) const override {
    return posterior_.centre.solve(descent, [&](const Matrix& centred) {
      Matrix rotated(centred.rows(), posterior_.basis.cols());
      for (Index k = 0; k < rotated.rows(); ++k) rotated.row(k) = centred.row(k) * posterior_.basis;
      return expand(rotated);
    });
  }

  Vector leverages() const override { return robustelm::leverages(posterior_, problem_.design); }

  LazyPosterior release() override {
    return [posterior = std::move(posterior_)](const Runtime&) { return posterior; };
  }

 private:
  Matrix expand(const Matrix& rotated) const {
    return rotated.lazyProduct(posterior_.basis.transpose());
  }

  void find_centre(const WeightedRows& active) {
    posterior_.centre = {Vector::Zero(problem_.features()), 0};
    levels_ = Vector::Zero(problem_.outputs());
    if (!problem_.intercept) return;
    const Vector origin = problem_.design.block(active.rows[0], 1).transpose();
    Vector sum = Vector::Zero(origin.size());
    double total = 0;
    for (Index i = 0; i < active.size(); ++i) {
      const double weight = active.weights[i];
      sum += weight * (problem_.design.block(active.rows[i], 1).transpose() - origin);
      levels_ += weight * problem_.targets.row(active.rows[i]).transpose();
      total += weight;
    }
    posterior_.centre = {origin + sum / total, 1 / total};
    levels_ /= total;
  }

  // The columns of [H y], centred and weighted, and shortened by reflections one batch of rows at a
  // time, so that H is never copied whole.
  Matrix compress(const WeightedRows& active) const {
    const Index features = problem_.features(), outputs = problem_.outputs();
    Matrix columns(features + outputs, 0);
    const Blocks batches{active.size(), 2 * features + 256};
    for (Index batch = 0; batch < batches.count(); ++batch) {
      const Index count = batches.length(batch);
      Matrix stacked(columns.rows(), count + columns.cols());
      stacked.rightCols(columns.cols()) = columns;
      for (Index i = 0; i < count; ++i) {
        const Index row = active.rows[batches.begin(batch) + i];
        const double root = std::sqrt(active.weights[batches.begin(batch) + i]);
        stacked.col(i).head(features) =
            root * (problem_.design.block(row, 1).transpose() - posterior_.centre.mean);
        stacked.col(i).tail(outputs) = root * (problem_.targets.row(row).transpose() - levels_);
      }
      if (stacked.cols() <= features) return stacked;  // a wide H is short enough as it is
      columns = Householder(problem_.runtime(), std::move(stacked), features).reduced();
    }
    return columns;
  }

  // Each column is measured against its size before centring, which sets its rounding error.
  Reduction reveal_rank(Matrix columns, double centred_weight) const {
    const Index features = problem_.features();
    Vector scales(features);
    for (Index j = 0; j < features; ++j) {
      const double size =
          std::hypot(columns.row(j).norm(), posterior_.centre.mean[j] * std::sqrt(centred_weight));
      require_no_overflow(std::isfinite(size));
      scales[j] = size > 0 ? std::ldexp(1.0, std::ilogb(size)) : 1;
      columns.row(j) /= scales[j];
    }
    const Precision precision = problem_.design.precision();
    const double threshold =
        rounding_unit(precision) *
        (precision == Precision::float32 ? 64 : 2 * std::max<Index>(features, 64));
    const Householder pivoted(problem_.runtime(), std::move(columns), features, threshold);
    Reduction reduction{pivoted.reduced(), pivoted.order()};
    for (Index j = 0; j < features; ++j) reduction.columns.row(j) *= scales[reduction.order[j]];
    return reduction;
  }

  // The pseudo-inverse of T.
  void find_basis(const Reduction& reduction) {
    const Runtime& runtime = problem_.runtime();
    const Index features = problem_.features(), rank = reduction.columns.cols();
    Matrix& basis = posterior_.basis = Matrix(features, rank);
    if (rank == features) {
      const Matrix inverse = inverse_transposed(runtime, reduction.columns.topRows(rank));
      for (Index j = 0; j < features; ++j) basis.row(reduction.order[j]) = inverse.row(j);
      return;
    }
    // T' = Z U, so T^+ = Z U^-T. With the largest rows of T' first and its columns pivoted, small
    // features keep their digits beside large ones (Cox and Higham, 1998).
    const Vector sizes = reduction.columns.rowwise().norm();
    std::vector<Index> by_size(features);
    std::iota(by_size.begin(), by_size.end(), 0);
    std::stable_sort(by_size.begin(), by_size.end(),
                     [&](Index a, Index b) { return sizes[a] > sizes[b]; });
    Matrix rows(rank, features);
    for (Index j = 0; j < features; ++j) rows.col(j) = reduction.columns.row(by_size[j]);
    const Householder second(runtime, std::move(rows), rank, -1.0);
    Matrix transposed = Matrix::Zero(rank, features);
    transposed.leftCols(rank) = inverse_transposed(runtime, second.reduced());
    second.apply(transposed);
    for (Index i = 0; i < rank; ++i) {
      for (Index j = 0; j < features; ++j) {
        basis(reduction.order[by_size[j]], second.order()[i]) = transposed(i, j);
      }
    }
  }

  const Problem& problem_;
  Posterior posterior_;
  Matrix rotated_targets_;
  Vector levels_;
};

}  // namespace

std::unique_ptr<Form> orthogonal_form(const Problem& problem) {
  return std::make_unique<OrthogonalForm>(problem);
}

}  // namespace robustelm

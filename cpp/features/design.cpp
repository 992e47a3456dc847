#include "features/design.hpp"

#include "features/projector.hpp"
#include "kernels/gram.hpp"

namespace robustelm {
namespace {

constexpr Index kRoughMeanRows = 32;

}  // namespace

WeightedRows::WeightedRows(const Vector& all) {
  Index count = 0;
  for (Index i = 0; i < all.size(); ++i) count += all[i] > 0;
  rows.resize(count);
  weights.resize(count);
  for (Index i = 0, found = 0; found < count; ++i) {  // without a branch to mispredict
    rows[found] = i;
    weights[found] = all[i];
    found += all[i] > 0;
  }
}

Design::Design(const Runtime& runtime, const Network& network, const Inputs& inputs,
               Precision precision)
    : runtime_(runtime), precision_(precision), rows_(inputs.rows), columns_(network.features()) {
  with_scalar(precision, [&](auto zero) {
    using T = decltype(zero);
    const Projector<T> projector(network);
    stride_ = projector.stride();
    storage_ = Buffer<std::byte>(rows_ * stride_ * sizeof(T));
    T* features = reinterpret_cast<T*>(storage_.data());

    const Blocks blocks{rows_, projector.block_rows(kBlockRows)};
    const int threads = runtime.threads_for(blocks.count(), projector.flops_per_row() * rows_);
    const PerThread<double> scratch(threads, projector.scratch_size(blocks.length(0)));
    runtime.run(threads, blocks.count(), [&](Index block, int thread) {
      projector.project(inputs, blocks.begin(block), blocks.length(block),
                        features + blocks.begin(block) * stride_, scratch[thread],
                        blocks.size * stride_);
    });
  });
}

Design::Design(const Design& whole, const std::vector<Index>& rows)
    : runtime_(whole.runtime_),
      precision_(whole.precision_),
      rows_(static_cast<Index>(rows.size())),
      columns_(whole.columns_),
      stride_(whole.stride_) {
  const Index bytes = stride_ * (precision_ == Precision::float32 ? sizeof(float) : sizeof(double));
  storage_ = Buffer<std::byte>(rows_ * bytes);
  for (Index i = 0; i < rows_; ++i) {
    std::copy_n(whole.storage_.data() + rows[i] * bytes, bytes, storage_.data() + i * bytes);
  }
}

Matrix Design::block(Index begin, Index count) const {
  Matrix copy(count, columns_);
  with_scalar(precision_, [&](auto zero) {
    for (Index i = 0; i < count; ++i) {
      std::copy_n(row<decltype(zero)>(begin + i), columns_, &copy(i, 0));
    }
  });
  return copy;
}

Vector Design::rough_mean(const Vector& weights) const {
  // One row at random from each equal share of the weight, so that no period in the rows' order can
  // bias them. They are summed about the first, so that a constant stays exact.
  const double share = weights.sum() / kRoughMeanRows;
  Random random(0);
  double place = 1;  // of the latest draw, within its share
  const auto next_gap = [&] {
    const double previous = std::exchange(place, random.uniform());
    return share * (1 - previous + place);
  };
  Vector origin, sum = Vector::Zero(columns_);
  double until_next = next_gap();
  const Blocks runs{rows_, kBlockRows};
  for (Index run = 0; run < runs.count() && share > 0; ++run) {
    const Index begin = runs.begin(run), count = runs.length(run);
    if (const double passed = weights.segment(begin, count).sum(); passed <= until_next) {
      until_next -= passed;
      continue;
    }
    for (Index i = begin; i < begin + count; ++i) {
      for (until_next -= weights[i]; until_next < 0; until_next += next_gap()) {
        with_scalar(precision_, [&](auto zero) {
          using Row = Eigen::Matrix<decltype(zero), Eigen::Dynamic, 1>;
          const Eigen::Map<const Row> drawn(row<decltype(zero)>(i), columns_);
          if (origin.size() == 0) origin = drawn.template cast<double>();
          sum += drawn.template cast<double>() - origin;
        });
      }
    }
  }
  if (origin.size() == 0) return Vector::Zero(columns_);
  const Vector mean = origin + sum / kRoughMeanRows;
  return precision_ == Precision::float32 ? mean.cast<float>().cast<double>() : mean;
}

Matrix Design::fitted(const Matrix& coef) const {
  Matrix values(rows_, coef.rows());
  with_scalar(precision_, [&](auto zero) {
    fit_rows(runtime_, view<decltype(zero)>(), coef, ++passes_ % 2, values.data());
  });
  return values;
}

double Design::sweep(const Matrix& coef, Pull fill, Matrix& fitted, Matrix& pull,
                     Matrix& gradient) const {
  fitted.resize(rows_, coef.rows());
  pull.resize(rows_, coef.rows());
  gradient.resize(coef.rows(), coef.cols());
  return with_scalar(precision_, [&](auto zero) {
    return sweep_rows(runtime_, view<decltype(zero)>(), coef, ++passes_ % 2, fill, fitted.data(),
                      pull.data(), gradient.data());
  });
}

void Design::add_moments(const WeightedRows& rows, const Vector& shift, const Matrix& targets,
                         double sign, Precision arithmetic, Matrix& moments) const {
  if (rows.size() == 0) return;
  with_scalar(arithmetic, [&](auto sum) {
    with_scalar(precision_, [&](auto stored) {
      using Stored = decltype(stored);
      const MomentRows<Stored> chosen{view<Stored>(), targets, rows.rows.data(),
                                      rows.weights.data(), rows.size()};
      robustelm::add_moments<decltype(sum)>(runtime_, chosen, shift.data(), sign, moments);
    });
  });
}

}  // namespace robustelm

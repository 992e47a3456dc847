#include "data/sample.hpp"

#include <algorithm>
#include <numeric>

namespace robustelm {
namespace {

// An eighth of the rows within these limits, and fewer where they are long.
constexpr Index kLeastSampleRows = 8192, kMostSampleRows = 16384;
constexpr Index kMostSampleValues = Index{1} << 22, kLeastLongRows = 1024;

// Selection sampling (Knuth, Algorithm S).
std::vector<Index> choose_rows(const Inputs& inputs, Random& random) {
  const Index limit = std::min(std::clamp(inputs.rows / 8, kLeastSampleRows, kMostSampleRows),
                               std::max(kMostSampleValues / inputs.columns, kLeastLongRows));
  std::vector<Index> rows;
  for (Index i = 0, wanted = limit; i < inputs.rows && wanted > 0; ++i) {
    if (inputs.rows > limit && random.below(inputs.rows - i) >= wanted) continue;
    rows.push_back(i);
    --wanted;
  }
  return rows;
}

int compare_rows(const Matrix& matrix, Index a, Index b) {
  for (Index j = 0; j < matrix.cols(); ++j) {
    if (matrix(a, j) != matrix(b, j)) return matrix(a, j) < matrix(b, j) ? -1 : 1;
  }
  return 0;
}

std::vector<Index> sort_rows(const Matrix& major, const Matrix& minor) {
  std::vector<Index> order(major.rows());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) {
    const int sign = compare_rows(major, a, b);
    return (sign != 0 ? sign : compare_rows(minor, a, b)) < 0;
  });
  return order;
}

// Where inputs and targets both take few values, equal rows are separate observations.
bool repeats_are_chance(const Matrix& inputs, const Matrix& targets,
                        const std::vector<Index>& order) {
  Index distinct_inputs = 1, distinct_rows = 1, distinct_targets = 1;
  for (std::size_t k = 1; k < order.size(); ++k) {
    const bool new_inputs = compare_rows(inputs, order[k - 1], order[k]) != 0;
    distinct_inputs += new_inputs;
    distinct_rows += new_inputs || compare_rows(targets, order[k - 1], order[k]) != 0;
  }
  if (distinct_inputs > 0.8 * distinct_rows) return false;
  const std::vector<Index> by_target = sort_rows(targets, targets);
  for (std::size_t k = 1; k < order.size(); ++k) {
    distinct_targets += compare_rows(targets, by_target[k - 1], by_target[k]) != 0;
  }
  return 3 * distinct_targets <= distinct_rows;
}

}  // namespace

Sample draw_sample(const Runtime& runtime, const Inputs& inputs,
                   const Eigen::Ref<const Matrix>& targets, const Vector& weights, Random& random) {
  const std::vector<Index> chosen = choose_rows(inputs, random);
  const Index count = static_cast<Index>(chosen.size());
  inputs.require_finite();
  Matrix X(count, inputs.columns), y(count, targets.cols());
  for (Index i = 0; i < count; ++i) {
    inputs.copy(chosen[i], 0, inputs.columns, &X(i, 0));
    y.row(i) = targets.row(chosen[i]);
  }
  runtime.poll();

  const std::vector<Index> order = sort_rows(X, y);
  const bool merge = !repeats_are_chance(X, y, order);
  std::vector<Index> distinct, row_for(count);
  for (const Index i : order) {
    const bool copy = merge && !distinct.empty() && compare_rows(X, distinct.back(), i) == 0 &&
                      compare_rows(y, distinct.back(), i) == 0;
    if (!copy) distinct.push_back(i);
    row_for[i] = static_cast<Index>(distinct.size()) - 1;
  }

  const Index rows = static_cast<Index>(distinct.size());
  Sample sample{Matrix(rows, X.cols()), Matrix(rows, y.cols()), Vector::Zero(rows), 0, {}};
  for (Index i = 0; i < rows; ++i) {
    sample.inputs.row(i) = X.row(distinct[i]);
    sample.targets.row(i) = y.row(distinct[i]);
  }
  const double heaviest = weights.maxCoeff();
  for (Index i = 0; i < count; ++i) sample.weights[row_for[i]] += weights[chosen[i]] / heaviest;
  const double mean = sample.weights.mean();
  sample.weights /= mean;
  sample.weight_factor = 1 / (mean * heaviest);
  if (count == inputs.rows) sample.row_for = std::move(row_for);
  return sample;
}

}  // namespace robustelm

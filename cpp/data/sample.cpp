#include "data/sample.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/buffer.hpp"

namespace robustelm {
namespace {

constexpr Index kMostSampleValues = Index{1} << 22, kLeastLongRows = 1024;
// What a search on the sample allocates and frees again and again.
constexpr Index kScratchBytesPerRow = 32 << 10;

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

}  // namespace

// Deville's systematic sampling: a row that straddles two runs gets its share from either.
std::vector<Index> spread_rows(Index rows, Index count, Random& random) {
  std::vector<Index> chosen(std::min(rows, count));
  std::iota(chosen.begin(), chosen.end(), 0);
  const double run = static_cast<double>(rows) / count;
  for (Index k = 0; count < rows && k < count; ++k) {
    const Index first = k * rows / count;
    const double before = static_cast<double>(k * rows % count) / count, inside = 1 - before;
    const double chance = k > 0 && chosen[k - 1] == first ? 0 : inside / (run - before);
    const double ticket = random.uniform(),
                 further = (ticket - chance) / (1 - chance) * (run - inside);
    chosen[k] = ticket < chance ? first
                                : std::min(first + 1 + static_cast<Index>(further),
                                           ((k + 1) * rows - 1) / count);
  }
  return chosen;
}

Index usual_sample_rows(Index rows) { return std::clamp<Index>(rows / 8, 8192, 16384); }

Index affordable_rows(Index wanted, Index columns) {
  return std::min(wanted,
                  std::max(kMostSampleValues / std::max<Index>(columns, 1), kLeastLongRows));
}

Sample draw_sample(const Runtime& runtime, const Data& data, Index most_rows, Random& random) {
  const auto& [inputs, targets, weights] = data;
  most_rows = affordable_rows(most_rows, inputs.columns);
  const std::vector<Index> chosen = spread_rows(inputs.rows, most_rows, random);
  const Index count = static_cast<Index>(chosen.size());
  inputs.require_finite();
  keep_freed_memory(count * kScratchBytesPerRow);
  Matrix X(count, inputs.columns), y(count, targets.cols());
  for (Index i = 0; i < count; ++i) {
    inputs.copy(chosen[i], 0, inputs.columns, &X(i, 0));
    y.row(i) = targets.row(chosen[i]);
  }
  runtime.poll();

  const std::vector<Index> order = sort_rows(X, y);
  Sample sample{Matrix(count, X.cols()), Matrix(count, y.cols()), Vector(count), 0, {}};
  const double heaviest = weights.maxCoeff();
  for (Index i = 0; i < count; ++i) {
    sample.inputs.row(i) = X.row(order[i]);
    sample.targets.row(i) = y.row(order[i]);
    sample.sources.push_back(chosen[order[i]]);
    sample.weights[i] = weights[chosen[order[i]]] / heaviest;
  }
  const double mean = sample.weights.mean();
  sample.weights /= mean;
  sample.weight_factor = 1 / (mean * heaviest);
  return sample;
}

Sample subsample(const Sample& sample, const std::vector<Index>& rows) {
  const Vector weights = sample.weights(rows);
  Sample part{sample.inputs(rows, Eigen::indexing::all),
              sample.targets(rows, Eigen::indexing::all),
              weights / weights.mean(),
              sample.weight_factor / weights.mean(),
              {}};
  for (const Index row : rows) part.sources.push_back(sample.sources[row]);
  return part;
}

}  // namespace robustelm

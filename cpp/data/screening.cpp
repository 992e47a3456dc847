#include "data/screening.hpp"

#include <cmath>

#include "data/bulk.hpp"
#include "data/sparse.hpp"

namespace robustelm {
namespace {

constexpr Index kCommonColumns = 256, kMostLinkedColumns = kMostScreenedColumns - kCommonColumns;
// The share of the linked columns that may be there by chance.
constexpr double kFalseDiscoveries = 0.1;

// Weighted ranks with mean 0 and variance 1, in which no wrong target can weigh much.
Vector standard_ranks(const Vector& targets, const Vector& weights) {
  const std::vector<Index> order = ascending_order(targets);
  Vector ranks(targets.size());
  double below = -weights.sum() / 2;
  for (auto run = order.begin(), end = run; run != order.end(); run = end) {
    double tied = 0;
    for (; end != order.end() && targets[*end] == targets[*run]; ++end) tied += weights[*end];
    for (auto row = run; row != end; ++row) ranks[*row] = below + tied / 2;
    below += tied;
  }
  const double deviation = std::sqrt(weights.dot(ranks.cwiseAbs2()) / weights.sum());
  return deviation > 0 ? Vector(ranks / deviation) : ranks;
}

// How many standard errors from chance the ranks follow a column's values, or its presence.
double link_strength(SparseColumns::Column column, const Vector& ranks, const Vector& weights) {
  double largest = 0;
  for (const auto& [row, x] : column) largest = std::max(largest, std::abs(x));
  Eigen::Array2d sums(0, 0), squares(1e-300, 1e-300);
  for (const auto& [row, x] : column) {
    const Eigen::Array2d terms = weights[row] * Eigen::Array2d(x / largest, 1);
    sums += terms * ranks[row];
    squares += terms.square();
  }
  return (sums.abs() / squares.sqrt()).maxCoeff();
}

}  // namespace

std::vector<Index> screen_columns(const Data& data) {
  data.inputs.require_finite();
  const SparseColumns columns(data.inputs);
  const Index count = data.inputs.columns, outputs = data.targets.cols();
  const Vector weights = data.weights / data.weights.maxCoeff();
  Vector strengths = Vector::Zero(count), sizes(count);
  for (Index k = 0; k < outputs; ++k) {
    const Vector ranks = standard_ranks(data.targets.col(k), weights);
    for (Index j = 0; j < count; ++j) {
      strengths[j] = std::max(strengths[j], link_strength(columns[j], ranks, weights));
    }
  }
  for (Index j = 0; j < count; ++j) sizes[j] = columns[j].size();

  // Benjamini and Hochberg's (1995) rule, over two tests for each column and output.
  std::vector<Index> kept = ascending_order(-strengths);
  const auto by_chance = [&](Index j) {
    return 2.0 * outputs * count * std::erfc(strengths[j] / std::sqrt(2.0));
  };
  Index linked = std::min(kMostLinkedColumns, count);
  while (linked > 0 && by_chance(kept[linked - 1]) > kFalseDiscoveries * linked) --linked;
  kept.resize(linked);

  const std::vector<Index> commonest = ascending_order(-sizes);
  kept.insert(kept.end(), commonest.begin(), commonest.begin() + std::min(kCommonColumns, count));
  std::sort(kept.begin(), kept.end());
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
  return kept;
}

SparseSelection::SparseSelection(const Inputs& inputs, const std::vector<Index>& columns)
    : columns_(static_cast<Index>(columns.size())), starts_{0} {
  std::vector<Index> places(inputs.columns, -1);
  for (Index place = 0; place < columns_; ++place) places[columns[place]] = place;
  Vector scratch(inputs.columns);
  for (Index i = 0; i < inputs.rows; ++i) {
    for_each_nonzero(inputs, i, scratch.data(), [&](Index j, double value) {
      if (places[j] < 0) return;
      ids_.push_back(places[j]);
      values_.push_back(value);
    });
    starts_.push_back(static_cast<std::int64_t>(ids_.size()));
  }
}

Inputs SparseSelection::view() const {
  Inputs inputs{values_.data(), Precision::float64, static_cast<Index>(starts_.size()) - 1,
                columns_};
  inputs.row_starts = starts_.data();
  inputs.column_ids = ids_.data();
  return inputs;
}

}  // namespace robustelm

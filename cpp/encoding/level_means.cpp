#include "encoding/level_means.hpp"

#include <cmath>

namespace robustelm {

LevelSums::LevelSums(const FoldedRows& rows, const Factor& factor) : rows_(rows), factor_(factor) {
  totals_ = sums([](Index) { return 1.0; });
  sizes_ = sums([&](Index i) { return rows.weights[i]; });
  for (Index k = 0; k < sizes_.size(); ++k) {
    sizes_(k) = sizes_(k) > 0 ? totals_(k) * totals_(k) / sizes_(k) : 0;
  }
}

FoldTable LevelSums::sums(Callback<double(Index)> value) const {
  FoldTable table = FoldTable::Zero(factor_.levels, kFolds + 1);
  for (Index i = 0; i < rows_.count; ++i) {
    table(factor_.codes[i], rows_.folds[i]) += rows_.weights[i] * value(i);
  }
  for (Index level = 0; level < factor_.levels; ++level) {
    double* row = &table(level, 0);
    for (Index k = 0; k < kFolds; ++k) row[kFolds] += row[k];
    for (Index k = 0; k < kFolds; ++k) row[k] = row[kFolds] - row[k];
  }
  return table;
}

LevelSums::Effects LevelSums::shrunken_means(const double* scores) const {
  double weight = 0, centre = 0, squares = 0;
  for (Index i = 0; i < rows_.count; ++i) {
    weight += rows_.weights[i], centre += rows_.weights[i] * scores[i];
  }
  centre /= weight;
  for (Index i = 0; i < rows_.count; ++i) {
    squares += rows_.weights[i] * (scores[i] - centre) * (scores[i] - centre);
  }
  FoldTable means = sums([&](Index i) { return scores[i] - centre; });
  for (Index k = 0; k < means.size(); ++k) means(k) = totals_(k) > 0 ? means(k) / totals_(k) : 0;

  double levels = 0, rows = 0, size_squares = 0, explained = 0, freedom = 0, sum = 0, spread = 0;
  for (Index level = 0; level < factor_.levels; ++level) {
    const double size = sizes_(level, kFolds), total = totals_(level, kFolds);
    if (size == 0) continue;
    const double mean = means(level, kFolds);
    levels += 1, rows += size, size_squares += size * size;
    explained += total * mean * mean, freedom += total - total / size;
    sum += size * mean, spread += size * mean * mean;
  }
  if (levels < 2 || rows < levels + 1) return {FoldTable::Zero(factor_.levels, kFolds + 1), 0};
  const double within =
      std::max({(squares - explained) / freedom, 1e-12 * squares / weight, 1e-300});
  const double excess = (spread - sum * sum / rows) / (levels - 1) - within;
  const double between = std::max(excess, 0.0) * (levels - 1) / (rows - size_squares / rows);
  for (Index k = 0; k < means.size(); ++k) {
    means(k) *= sizes_(k) * between / (sizes_(k) * between + within);
  }
  return {std::move(means), excess / (within * std::sqrt(2 / (levels - 1) + 2 / (rows - levels)))};
}

FoldTable LevelSums::log_frequencies() const {
  FoldTable logs = FoldTable::Zero(factor_.levels, kFolds + 1);
  double mean = 0;
  for (Index k = kFolds; k >= 0; --k) {
    double weight = 0;
    for (Index level = 0; level < factor_.levels; ++level) weight += totals_(level, k);
    for (Index level = 0; level < factor_.levels && k == kFolds; ++level) {
      if (const double share = totals_(level, k) / weight; share > 0)
        mean += share * std::log(share);
    }
    for (Index level = 0; level < factor_.levels; ++level) {
      if (const double share = totals_(level, k) / weight; share > 0) {
        logs(level, k) = std::log(share) - mean;
      }
    }
  }
  return logs;
}

}  // namespace robustelm

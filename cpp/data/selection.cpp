#include "data/selection.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace robustelm {
namespace {

// Lets 0.29 * 100, which rounds to just under 29, count as 29.
constexpr double kCountSlack = 1 + 1e-12;

constexpr Index kFewestToBracket = 2048;

// As a sum, because Eigen's `all` doesn't vectorise.
bool all_ones(const Vector& weights) { return (weights.array() - 1).abs().sum() == 0; }

struct Weighted {
  double value, weight;
  bool operator<(const Weighted& other) const { return value < other.value; }
};

std::vector<Weighted> pair_up(const Vector& values, const Vector& weights) {
  std::vector<Weighted> rows(values.size());
  for (Index i = 0; i < values.size(); ++i) rows[i] = {values[i], weights[i]};
  return rows;
}

// Reorders `rows` around the first one at which the running weight, in order of value, reaches
// `mass`. Returns that row, and the part of `mass` that falls on it.
std::pair<Weighted*, double> select_by_weight(Weighted* first, Weighted* last, double mass) {
  while (last - first > 1) {
    Weighted* middle = first + (last - first) / 2;
    std::nth_element(first, middle, last);
    double below = 0;
    for (const Weighted* row = first; row < middle; ++row) below += row->weight;
    if (below >= mass) {
      last = middle;
    } else {
      first = middle;
      mass -= below;
    }
  }
  return {first, mass};
}

// The values that stand at `place` and next after it in sorted order; the last has itself.
std::pair<double, double> neighbours_at(const Vector& values, Index place) {
  const auto select = [](Vector& order, Index count, Index at) -> std::pair<double, double> {
    double *low = order.data() + at, *end = order.data() + count;
    std::nth_element(order.data(), low, end);
    return {*low, low + 1 == end ? *low : *std::min_element(low + 1, end)};
  };
  const Index size = values.size(), samples = 4 * static_cast<Index>(std::sqrt(size));
  Vector order(size);
  if (size >= kFewestToBracket) {
    // A sample brackets the answer, and one pass without branches leaves few values to reorder.
    for (Index i = 0; i < samples; ++i) order[i] = values[i * size / samples];
    const Index middle = place * samples / size, margin = 1.5 * std::sqrt(samples);
    const double low = middle < margin ? -kInfinity : select(order, samples, middle - margin).first;
    const double high =
        middle + margin >= samples ? kInfinity : select(order, samples, middle + margin).first;
    Index below = 0, between = 0;
    for (const double value : values) {
      order[between] = value;
      between += (value >= low) & (value <= high);
      below += value < low;
    }
    if (below <= place && place + 1 < below + between) return select(order, between, place - below);
  }
  std::copy_n(values.data(), size, order.data());
  return select(order, size, place);
}

double value_at_cut(const Vector& values, const Vector& weights, double budget) {
  if (all_ones(weights)) return neighbours_at(values, std::ceil(budget) - 1).first;
  std::vector<Weighted> rows = pair_up(values, weights);
  return select_by_weight(rows.data(), rows.data() + rows.size(), budget).first->value;
}

double interpolate(double low, double high, double fraction) {
  return fraction > 0 ? low + fraction * (high - low) : low;
}

}  // namespace

double quantile(const Vector& values, const Vector& weights, double share) {
  if (all_ones(weights)) {
    const double position = share * (values.size() - 1);
    const auto [low, high] = neighbours_at(values, static_cast<Index>(position));
    return interpolate(low, high, position - std::floor(position));
  }
  // Lay the rows end to end, each as long as its weight, and average over a window one copy wide.
  // No row is shorter than the window, so it covers two rows at most.
  const double window = std::min(1.0, weights.minCoeff());
  std::vector<Weighted> rows = pair_up(values, weights);
  Weighted* end = rows.data() + rows.size();
  const auto [low, start] = select_by_weight(rows.data(), end, share * (weights.sum() - window));
  if (low + 1 == end) return low->value;
  const double beyond = std::min(1.0, (start - low->weight) / window + 1);
  return interpolate(low->value, std::min_element(low + 1, end)->value, beyond);
}

double kept_weight(const Vector& weights, double keep) {
  const double total = weights.sum(), exact = keep * total;
  const double whole = std::floor(exact * kCountSlack);
  // Weights that add up to a handful, such as shares of 1, aren't counts that can be rounded.
  const bool counts = whole >= 0.95 * exact || (weights.array() == weights.array().floor()).all();
  if (keep == 1) return total;
  return counts ? std::clamp(whole, 1.0, std::max(total, 1.0)) : exact;
}

Vector keep_least(const Vector& values, const Vector& weights, double budget) {
  const double cut = value_at_cut(values, weights, budget);
  Vector kept(values.size());
  for (Index i = 0; i < kept.size(); ++i) kept[i] = weights[i] * (values[i] < cut);
  // What is left of the budget after rounding errors alone must not admit a sliver of a row.
  const double rounding = (kCountSlack - 1) * budget;
  double left = budget - kept.sum();
  for (Index i = 0; i < kept.size() && left > rounding; ++i) {
    if (values[i] != cut) continue;
    kept[i] = left + rounding >= weights[i] ? weights[i] : left;
    left -= kept[i];
  }
  return kept;
}

Vector row_norms(const Matrix& rows) {
  if (rows.cols() == 1) return Eigen::Map<const Vector>(rows.data(), rows.rows()).cwiseAbs();
  Vector norms = rows.rowwise().norm();
  for (Index i = 0; i < norms.size(); ++i) {
    if (std::isinf(norms[i])) norms[i] = (rows.row(i) * 0x1p-600).norm() * 0x1p600;
  }
  return norms;
}

}  // namespace robustelm

#include "errors/axis.hpp"

namespace robustelm::errors {
namespace {

constexpr double kLeastAtomShare = 0.01, kLeastAtomRows = 3;
// An atom is isolated as its gap grows from the first to the second times the others' spread.
constexpr double kGapNear = 0.7, kGapFar = 2;
// No one value counts for more than this share, where the body of the targets is measured.
constexpr double kMostTiedShare = 0.05;
// A commoner value is no error.
constexpr double kMostPlaceholders = 0.45;
constexpr double kMostOtherSign = 0.1;
constexpr Index kBodyKnots = 32;

struct Distinct {
  Values values;       // ascending
  Values rows, times;  // the weight of each, and how often it occurs
  double total = 0;

  Distinct(const Values& y, const Values& counts) {
    for (const Index i : order_of(y)) {
      if (values.empty() || y[i] != values.back())
        values.push_back(y[i]), rows.push_back(0), times.push_back(0);
      rows.back() += counts[i], times.back() += 1;
      total += counts[i];
    }
  }
  Index size() const { return size_of(values); }
  double gap(Index k) const { return std::min(values[k + 1] - values[k], 1e300); }
};

// The usual gap between values that are both tied.
double step_of(const Distinct& seen) {
  Values gaps, weights;
  double tied = 0;
  for (Index k = 0; k < seen.size(); ++k) {
    if (seen.times[k] > 1) tied += seen.rows[k];
    if (k == 0 || std::min(seen.times[k - 1], seen.times[k]) < 2) continue;
    gaps.push_back(seen.gap(k - 1));
    weights.push_back(std::sqrt(std::min(seen.rows[k - 1], seen.rows[k])));
  }
  return tied > seen.total / 2 && !gaps.empty() ? quantile_of(gaps, weights, order_of(gaps), 0.5)
                                                : 0;
}

Values atoms_of(const Distinct& seen, double step) {
  std::vector<Index> found;
  for (Index k = 0; k < seen.size(); ++k) {
    if (seen.times[k] < kLeastAtomRows || seen.rows[k] < kLeastAtomShare * seen.total) continue;
    double below = 0, above = 0;
    for (Index j = k - 1; j >= 0 && seen.values[k] - seen.values[j] < 1.5 * step; --j)
      below += seen.rows[j];
    for (Index j = k + 1; j < seen.size() && seen.values[j] - seen.values[k] < 1.5 * step; ++j)
      above += seen.rows[j];
    const bool is_end = k == 0 || k + 1 == seen.size();
    const double others = below + above;
    if (is_end || seen.rows[k] > others + 2 * std::sqrt(others)) found.push_back(k);
  }
  std::stable_sort(found.begin(), found.end(),
                   [&](Index a, Index b) { return seen.rows[a] > seen.rows[b]; });
  found.resize(std::min(size_of(found), Axis::kMostAtoms));
  std::sort(found.begin(), found.end());
  Values atoms;
  for (const Index k : found) atoms.push_back(seen.values[k]);
  return atoms;
}

}  // namespace

double quantile_of(const Values& values, const Values& weights, const std::vector<Index>& order,
                   double share) {
  double left = share * std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const Index i : order) {
    if ((left -= weights[i]) <= 0 && weights[i] > 0) return values[i];
  }
  return values[order.back()];
}

Axis Axis::of(const Values& y, const Values& counts) {
  const Distinct seen(y, counts);
  const double step = step_of(seen);
  Values below{0};
  for (const double rows : seen.rows)
    below.push_back(below.back() + std::min(rows, std::max(kMostTiedShare * seen.total, 1.0)));

  // The body is the shortest range that holds over half of the targets.
  Axis axis;
  axis.centre = seen.values[0];
  axis.unit = kInfinity;
  for (Index first = 0, last = 0; first < seen.size(); ++first) {
    while (last < seen.size() &&
           (last <= first || below[last + 1] - below[first] <= below.back() / 2))
      ++last;
    if (last == seen.size()) break;
    const double half = seen.values[last] / 2 - seen.values[first] / 2;
    if (half > 0 && half < axis.unit) axis.unit = half, axis.centre = seen.values[first] + half;
  }
  if (axis.unit == kInfinity) axis.unit = axis.centre == 0 ? 1 : std::abs(axis.centre);
  axis.step = std::min(step / axis.unit, 2.0);
  axis.atoms = atoms_of(seen, step);
  double signs[2] = {};
  for (Index k = 0; k < seen.size(); ++k)
    signs[seen.values[k] > 0] += seen.values[k] != 0 ? seen.rows[k] : 0;
  axis.has_one_sign = std::min(signs[0], signs[1]) < kMostOtherSign * seen.total;

  for (const double atom : axis.atoms) {
    Values distances, weights;
    for (Index k = 0; k < seen.size(); ++k) {
      distances.push_back(std::abs(axis.scaled(seen.values[k]) - axis.scaled(atom)));
      weights.push_back(seen.values[k] == atom ? 0 : seen.rows[k]);
      if (seen.values[k] == atom && seen.rows[k] > kMostPlaceholders * seen.total)
        axis.majority = size_of(axis.isolations);
    }
    const std::vector<Index> order = order_of(distances);
    const double gap = quantile_of(distances, weights, order, 0.03);
    const double beyond = quantile_of(distances, weights, order, 0.5) - gap + axis.step;
    axis.isolations.push_back(ramp(gap / (beyond + 1e-300), kGapNear, kGapFar));
  }

  // Knots follow the targets' quantiles, and are never further apart than a factor of about 1.5.
  Values knots{axis.scaled(seen.values.back())};
  for (Index k = 0, next = 0; k < seen.size(); ++k) {
    if (below[k + 1] * kBodyKnots <= next * below.back()) continue;
    next = static_cast<Index>(std::ceil(below[k + 1] * kBodyKnots / below.back()));
    const double v = axis.scaled(seen.values[k]);
    knots.push_back(v - axis.step / 2);
    if (axis.step > 0 && seen.size() < kBodyKnots) knots.push_back(v + axis.step / 2);
  }
  for (int k = -14; k <= 24; ++k) knots.push_back(std::sinh(0.4 * k));
  std::sort(knots.begin(), knots.end());
  for (const double v : knots) {
    if (axis.knots.empty() || v - axis.knots.back() > 1e-4 * std::max(1.0, std::abs(v)))
      axis.knots.push_back(v);
  }
  return axis;
}

}  // namespace robustelm::errors

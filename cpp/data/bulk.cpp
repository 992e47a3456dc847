#include "data/bulk.hpp"

#include <algorithm>
#include <numeric>

namespace robustelm {

double extend_reach(const Vector& distances, double reach, double gap) {
  while (true) {
    const double limit = gap * reach;
    double next = reach;
    for (const double distance : distances) next = std::max(next, distance <= limit ? distance : 0);
    if (next == reach) return reach;
    reach = next;
  }
}

double bulk_reach(const Vector& distances, double gap) {
  std::vector<double> positive;
  positive.reserve(distances.size());
  for (const double distance : distances) {
    if (distance > 0) positive.push_back(distance);
  }
  if (positive.empty()) return 0;
  const auto middle = positive.begin() + (positive.size() - 1) / 2;
  std::nth_element(positive.begin(), middle, positive.end());
  return extend_reach(distances, *middle, gap);
}

double densest_point(const Vector& values, const Vector& weights) {
  const std::vector<Index> order = ascending_order(values);
  const double half = weights.sum() / 2 * (1 + 1e-12);
  double inside = 0, shortest = kInfinity, middle = values[order[0]];
  for (std::size_t first = 0, last = 0; last < order.size(); ++last) {
    for (inside += weights[order[last]]; inside > half && first <= last; ++first) {
      const double length = values[order[last]] - values[order[first]];
      if (length < shortest) {
        shortest = length;
        middle = values[order[first]] + length / 2;
      }
      inside -= weights[order[first]];
    }
  }
  return middle;
}

Vector ordered_quantiles(const Vector& values, const std::vector<Index>& order,
                         const Vector& weights, const Vector& shares) {
  // Without the slack, rounding would decide on which side of a row a share of equal weights falls.
  const double total = weights.sum() * (1 - 1e-9);
  Vector result(shares.size());
  std::size_t rank = 0;
  double reached = weights[order[0]];
  for (Index k = 0; k < shares.size(); ++k) {
    while (reached < shares[k] * total && rank + 1 < order.size()) {
      reached += weights[order[++rank]];
    }
    result[k] = values[order[rank]];
  }
  return result;
}

double weighted_quantile(const Vector& values, const Vector& weights, double share) {
  return ordered_quantiles(values, ascending_order(values), weights, Vector::Constant(1, share))[0];
}

}  // namespace robustelm

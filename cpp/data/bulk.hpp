// Where most of a column's values lie, whatever the size of the others.
#pragma once

#include <vector>

#include "data/order.hpp"
#include "runtime/types.hpp"

namespace robustelm {

// A value is wild if it is this many times further from the median than every value of the bulk.
inline constexpr double kWildGap = 10;

// The greatest distance that can be reached from `reach` without crossing such a gap.
double extend_reach(const Vector& distances, double reach, double gap = kWildGap);

// The same, from the median of the distances that aren't 0. It is 0 if they all are.
double bulk_reach(const Vector& distances, double gap = kWildGap);

// The middle of the shortest interval that holds half of the weight.
double densest_point(const Vector& values, const Vector& weights);

// The indices in order of value. Ties keep their order.
inline std::vector<Index> ascending_order(const Vector& values) {
  return ascending_order(values.data(), values.size());
}

// For each of the ascending `shares`, the first value at which that share of the weight is reached.
Vector ordered_quantiles(const Vector& values, const std::vector<Index>& order,
                         const Vector& weights, const Vector& shares);

double weighted_quantile(const Vector& values, const Vector& weights, double share);

}  // namespace robustelm

// Where in the inputs something gathers: the box of rows whose scores have the greatest sum.
#pragma once

#include <vector>

#include "runtime/types.hpp"

namespace robustelm {

// low <= value <= high. Both are NaN for the rows whose value is missing.
struct Condition {
  Index column;
  double low, high;

  bool holds(double value) const;
};

struct Region {
  std::vector<Condition> conditions;  // none for all the rows
  double evidence;                    // the sum of the scores inside, less the conditions' price
};

// `scores` are log-likelihood ratios. A condition is added only if it gains more than the best of
// its many rivals would by chance. A column of `codes` numbers levels, and has no order.
Region find_region(const Eigen::Ref<const Matrix>& values, const std::vector<bool>& codes,
                   const Vector& scores);

}  // namespace robustelm

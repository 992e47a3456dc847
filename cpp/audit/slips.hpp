// How likely a number is as each kind of error.
#pragma once

#include "audit/agreement.hpp"

namespace robustelm::audit {

// Likelihoods over that of a value copied from another row. The errors are in the order of Cause,
// in python/robustelm/_audit/causes.py.
struct Evidence {
  double standing;  // no likelihood: the middle of the cell's range of u
  double sound, copied, unexplained, placeholder, too_large, too_small, wrong_sign;
};

struct Slips {
  bool digits;  // a power of ten or the sign may slip, as they can't in a date
  bool zero;    // 0 may be a placeholder
};

// `centre` is the score of the value that the row suggests.
Evidence weigh(const Spread& spread, const Mixture& agreement, Slips slips, double value,
               double centre);

}  // namespace robustelm::audit

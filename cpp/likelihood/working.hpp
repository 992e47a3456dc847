// A link made linear: the least-squares problem whose solution moves scores toward the mean of the
// sound targets. Solving it again and again is Fisher's scoring.
#pragma once

#include "features/link.hpp"
#include "likelihood/law.hpp"

namespace robustelm {

// A belief below this counts as 0, so that a wild target has no pull at all.
inline constexpr double kLeastBelieved = 1e-4;

struct WorkingRows {
  Array residuals;        // in the units of the score
  Array weights;          // a factor on the sample weights
  double row_weight = 1;  // that which counts as one sound row
};

Array means_of(const Link& link, const Array& scores);

// The score at which the link is about y. A negative y gets a negative score.
Array scores_of(const Link& link, const Array& y);

// `beliefs` is each row's probability of being sound.
WorkingRows linearise(const Link& link, const Array& y, const Array& scores, const Array& beliefs);

}  // namespace robustelm

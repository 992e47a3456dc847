// On very few rows a network can bend to a run of outliers, where a line would expose them.
#pragma once

#include "auto/pilot.hpp"

namespace robustelm {

inline constexpr Index kFewRows = 50;

// Replaces `mixture` by a fit that uses only the network's direct links, unless it is clearly the
// more likely of the two.
void prefer_line(const Pilot& pilot, const Network& network, Random& random, MixtureFit& mixture);

}  // namespace robustelm

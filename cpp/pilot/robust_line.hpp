// On very few rows a network can bend to a run of outliers, where a line would expose them.
#pragma once

#include "pilot/pilot.hpp"

namespace robustelm {

// With more rows than this, a network has enough of them to keep a far cluster to itself.
inline constexpr Index kMostRowsToBend = 1000;

inline constexpr Index kFewRows = 50;

// Replaces `mixture` by a fit that uses only the network's direct links, unless it is clearly the
// more likely of the two.
void prefer_line(const Pilot& pilot, const Network& network, MixtureFit& mixture);

// A network learns a cluster of rows far out in the inputs whatever its targets are, and bends for
// it. If a line fits the other rows at least as well, and the cluster lies far from that line, the
// line replaces `mixture`. Far rows that agree with it stay, as do rare categories.
void resist_far_rows(const Pilot& pilot, const Network& network, MixtureFit& mixture);

}  // namespace robustelm

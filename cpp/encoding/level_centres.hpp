// Where the sound targets of each level of a category lie, when many targets are wrong.
//
// Targets come as places from 0 to 1. One of level l has the density
//   (1 - share) Normal(centre[l], spread) + share wrong(place),
// where `wrong` is a histogram that all levels share, so it may be one-sided, wild or a spike. The
// centres have a Student prior. EM fits the shared parts. A centre's posterior is computed at every
// bin, so it needs no start and has no local optimum.
#pragma once

#include "encoding/rows.hpp"

namespace robustelm {

// Each level's posterior mean centre, in bins.
FoldTable level_centres(const Runtime& runtime, const FoldedRows& rows, const Factor& factor,
                        const double* places);

}  // namespace robustelm

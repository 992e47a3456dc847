// Where the sound targets of each level of a category lie, when many targets are wrong.
//
// Targets come as places from 0 to kTargetBins - 1. One of level l has the density
//   (1 - share) Normal(centre[l], spread) + share wrong(place),
// where `wrong` is a histogram that all levels share, so it may be one-sided, wild or a spike. The
// centres have a Student prior. EM fits the shared parts. A centre's posterior is computed at every
// bin, so it needs no start and has no local optimum.
#pragma once

#include <cstdint>

#include "data/folds.hpp"

namespace robustelm {

inline constexpr int kTargetBins = 64;

struct LevelRows {
  Index rows, levels;
  const std::int64_t* codes;  // from 0 to levels - 1
  const std::uint8_t* folds;
  const double* places;
  const double* weights;  // only their ratios matter
};

// Each level's posterior mean centre. Column k leaves out fold k, and the last leaves out nothing.
Matrix level_centres(const Runtime& runtime, const LevelRows& rows);

}  // namespace robustelm

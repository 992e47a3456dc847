// Bounded scales for a target, on which no wrong value can move a mean far.
#pragma once

#include "encoding/rows.hpp"

namespace robustelm {

inline constexpr Index kRankKnots = 64;

struct TargetScales {
  Vector places;  // from 0 to 1: nearly linear in the bulk
  Vector ranks;   // from 0 to 1: about the share of the targets that are smaller
};

// A `sample` of the targets, which may not be empty, sets both scales.
TargetScales target_scales(const double* targets, Index count, std::vector<double> sample);

// Each value's bin, from 0 to kRankKnots, among quantiles of the values; kRankKnots + 1 for NaN.
void rank_bins(const double* values, Index count, std::int32_t* bins);

}  // namespace robustelm

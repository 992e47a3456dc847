// How Auto spends its time. Each number buys accuracy with time; `effort` moves them all.
#pragma once

#include <cmath>
#include <optional>

#include "auto/cell_fit.hpp"

namespace robustelm {

// Steps on a larger sample cost more, and fewer are needed.
inline constexpr Index kLargeSample = 2000;

// `usual` at an effort of 1. The exponent is the part of any further effort that it gets.
inline Index grown(double usual, double effort, double exponent) {
  return static_cast<Index>(std::ceil(usual * std::pow(effort, exponent)));
}

struct AutoOptions {
  // The family is chosen on a small random layer.
  Index survey_rows, survey_width;

  // The search for the smooth layer.
  Index sample_rows;
  Index first_width, widest;
  int rounds;                   // more always help on many rows; on few they fit the noise
  double candidates_per_place;  // 1 draws nodes without choosing among them
  int steps_per_round, last_steps;

  // Its last fit, and the error model's.
  Index smooth_rows, judged_rows;
  int smooth_steps;

  CellOptions cells, spread;

  // `blocks` is the size of the cell layer if that is given, which may be 0.
  static AutoOptions of(double effort, Index rows, std::optional<Index> blocks);
};

}  // namespace robustelm

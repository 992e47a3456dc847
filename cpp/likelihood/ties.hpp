// What the repeated values among the targets show: a grid, and values that stand out from it.
#pragma once

#include <vector>

#include "data/state.hpp"

namespace robustelm {

inline constexpr Index kMostAtoms = 4;

// An atom of fewer sound targets than this says nothing about the others.
inline constexpr double kLeastAtomShare = 0.01;

// In steps: a value this near to a grid is on it.
inline constexpr double kGridTolerance = 0.01;

struct Ties {
  // Values far commoner than those around them: a true zero, a cap, or a placeholder.
  std::vector<double> atoms;
  // The usual distance between the other values if most of them repeat, else 0.
  double step = 0;
  double origin = 0;  // the commonest of them
  // False if sound values lie between the steps too, as the middles of uneven brackets do.
  bool marks_errors = true;

  static Ties of(Array targets);
};

}  // namespace robustelm

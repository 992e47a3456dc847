// How the classifier spends its time. `effort` moves every number, as in AutoOptions.
#pragma once

#include "auto/cell_fit.hpp"
#include "auto/request.hpp"

namespace robustelm {

struct ClassifierOptions {
  // The search for the smooth layer.
  Index sample_rows;
  Index first_width, widest;
  Index plain_width;  // of the random layer that the search must beat, or 0
  int rounds;
  double candidates_per_place;  // 1 draws nodes without choosing among them

  Index smooth_rows;  // that its last steps see
  Index judged_rows;  // that the calibrations on the way learn from
  CellOptions cells;

  static ClassifierOptions of(const FitOptions& request, Index rows, Index inputs, Index outputs);
};

}  // namespace robustelm

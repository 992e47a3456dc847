// How Auto spends its time. Each number buys accuracy with time; `effort` moves them all.
#pragma once

#include "cells/cell_layers.hpp"

namespace robustelm {

// Whether a fit may have cells: the one rule. Unless they are asked for, a given layer has none.
bool has_cells(const FitOptions& request, const TargetTraits& target);

struct AutoOptions {
  Index sample_rows;
  ObjectiveOptions objective;
  SmoothOptions smooth;
  BoostingOptions boosting;
  bool learns_noise;  // the objective may fit side layers

  static AutoOptions of(const FitOptions& request, Index rows, Index inputs,
                        const TargetTraits& target);
};

}  // namespace robustelm

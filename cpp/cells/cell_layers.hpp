// The cell layers that follow the smooth one: gradient boosting of oblivious trees, on the
// objective's working rows.
#pragma once

#include "cells/cell_fit.hpp"
#include "smooth/smooth_layer.hpp"

namespace robustelm {

inline constexpr Index kMostBinnedColumns = 256;

struct BoostingOptions {
  CellOptions cells, cautious, coarse;  // the last two are for those kinds of SideLayer
  // The cells start from this share of the smooth scores. From all of them they mend what is left,
  // and may ask about those scores too. From little, they make a second opinion.
  double smooth_share;
  // The error model is learnt anew after so many rounds, and then ever more rarely.
  Index first_refit, refit_growth, most_rounds_unweighed;
  Index rounds_per_linearisation;  // of a curved objective, between those
};

class CellLayers {
 public:
  // All references must outlive the object.
  CellLayers(const TrainingRows& rows, const FitOptions& request, const BoostingOptions& options,
             SmoothLayer& smooth, Objective& objective, Random& random);

  // Lets the objective fit its side layers.
  void learn_noise(bool cells_follow);

  // Sets the head's cells and units, and the objective's scores. It may scale the smooth layer's
  // coefficients. Returns the factor by which new rows' errors will exceed those of the rows left
  // out.
  double fit(Head& head, Callback<void(double share)> after_refit);

 private:
  bool mends() const { return options_.smooth_share == 1; }
  CellOptions prepare_to_mend(Vector& units);
  Matrix start_folds(CellFit& fit, const Vector& units, Rescaling& kept);

  const TrainingRows& rows_;
  const BoostingOptions& options_;
  SmoothLayer& smooth_;
  Objective& objective_;
  Random& random_;
  const std::vector<CodedColumn> coded_;
  BinnedTable table_;
  const Index plain_columns_;  // those of the table that aren't smooth scores
};

}  // namespace robustelm

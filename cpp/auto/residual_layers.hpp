// The two cell layers that follow the smooth one: one for what it has left of the targets, and one
// for the size of their noise.
#pragma once

#include "auto/output.hpp"
#include "auto/training_rows.hpp"

namespace robustelm {

// Both keep the outputs' scores, spreads, error models and beliefs up to date.
class ResidualLayers {
 public:
  // The error models learn from the rows `judged`. All references must outlive the object.
  ResidualLayers(const TrainingRows& rows, BinnedTable table, std::vector<Output>& outputs,
                 const std::vector<Index>& judged, Random& random);

  // Errors fall on rows whatever their inputs. So the few rejected amounts that make up much of the
  // total are real extremes, if cells can tell which rows have them.
  void admit_predictable_extremes(const CellOptions& options);

  // Each call replaces the layer before by a better one.
  void fit_spread(const CellOptions& options);
  const CellLayer& spread() const { return spread_; }

  // Sets the head's cells and units. `guides` are the smooth scores, and `fold_changes` what
  // leaving out each fold would add to them, or empty. Returns the factor by which new rows' errors
  // will exceed those of the rows left out.
  double fit_cells(CellOptions options, const Matrix& guides, const Matrix& fold_changes,
                   Head& head, Callback<void(double share)> after_reweighting);

 private:
  const TrainingRows& rows_;
  BinnedTable table_;
  Index plain_columns_;  // those of the table that aren't guides
  std::vector<Output>& outputs_;
  const std::vector<Index>& judged_;
  Random& random_;
  CellLayer spread_;
};

}  // namespace robustelm

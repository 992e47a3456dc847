// One output during Auto's fit: its link, its scores, and what is believed of its targets.
#pragma once

#include "errors/model.hpp"
#include "objective/objective.hpp"

namespace robustelm {

class Output {
 public:
  // The error model learns from the `judged` rows. All references must outlive it.
  Output(const TrainingRows& rows, const FitOptions& request, const std::vector<Index>& judged,
         Index column, Link link);

  // Takes its row of the objective's scores.
  void take(const Objective& objective);

  // Fits the error model for the first time. `tame` is 0 for each row that is wild.
  void start(errors::Values tame);
  // Steps the error model on the present scores.
  void refit(int steps);
  // Judges every row.
  void believe();
  WorkingRows working() const;
  // New rows' errors are `optimism` times those of the `rows` that it is calibrated on.
  errors::Model conclude(const std::vector<Index>& rows, double optimism) const;

  // In output_link.cpp.
  void bound_link();
  // Makes the predictions add up to the sound targets, and returns the share by which that moved
  // them.
  double balance();
  // What that has added to the scores.
  double shift() const { return shift_; }

  // In output_sides.cpp.
  // One step of Fisher's scoring for the logarithm of each row's noise: its targets and weights.
  void spread_rows(double* targets, double* weights) const;
  // Takes the logarithm of a factor on each row's noise. False if nothing has changed.
  bool set_spreads(const double* logarithms);
  // Each row's doubt, with the sign of its miss.
  void signed_doubts(double* doubts) const;
  // Where the inputs predict that most rows are rejected on one side, it is the fit that is wrong.
  // Those rows then pull on it for a while.
  void hear_regions(const double* predicted_doubts);

  Forecast forecast(Index row) const;
  double target(Index row) const { return rows_.targets(row, column_); }
  bool is_verified(Index row) const { return rows_.verified.size() > 0 && rows_.verified[row] > 0; }
  // The share of the rows that are clearly wrong.
  double rejected_share() const { return rejected_share_; }
  double error_share() const { return fit_->mixture().share(); }
  // Minus the penalised log-likelihood of a row.
  double cost() const { return -fit_->objective(); }

  Link link;

 private:
  static constexpr double kFlopsToLinearise = 200;

  Index count() const { return rows_.count(); }
  double sound_weight(Index row) const { return rows_.weights[row] * beliefs_[row]; }
  errors::Targets targets(const std::vector<Index>& rows) const;
  Forecasts forecasts(const std::vector<Index>& rows) const;

  const TrainingRows& rows_;
  const FitOptions& request_;
  const std::vector<Index>& judged_;
  Index column_;
  Family family_;
  double exposure_per_weight_ = 0;
  const double *scores_ = nullptr, *leverages_ = nullptr;
  double shift_ = 0;
  double rejected_share_ = 0;
  errors::Values beliefs_;
  std::vector<float> spreads_;  // a factor on each row's noise
  errors::Values hearings_;     // the least weight of each row; may be empty
  int refits_to_hear_ = 0;
  std::optional<errors::Fit> fit_;
};

}  // namespace robustelm

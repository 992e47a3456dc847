// Fits an ErrorModel to targets and their forecasts, by expectation-maximisation.
#pragma once

#include "likelihood/error_model.hpp"

namespace robustelm {

// The cap keeps rows that are only fitted badly from being written off too.
constexpr double kMostErrors = 0.45, kMostPlaceholders = 0.43;
// Errors whose mean probability is lower are hard to tell from the noise.
constexpr double kSureClarity = 0.8;

inline double weighted_mean(const Array& values, const Array& weights) {
  return (weights * values).sum() / (weights.sum() + 1e-300);
}

class ErrorFit {
 public:
  // `weights` have a mean of about 1. A row that isn't `plausible` is wrong whatever the model
  // says, and one that is `vouched` for is sound.
  ErrorFit(ErrorModel model, Forecast forecast, Array y, Array weights, Array plausible,
           Array vouched = {});

  // Replaces all that a model learns by a first guess, from each row's probability of being sound.
  // It keeps the family, the units, the kind of law and the atoms' values.
  void start(const Array& beliefs, Index knots);

  // Moves the law to forecasts that have changed much, by the beliefs from before the change.
  void follow(const Array& beliefs);

  // Tries other tails and kinds of error, and takes a few steps.
  void revise(int steps);
  void step();

  // For each row, how far an atom lies from the values that its law allows, from 0 to 1.
  Array farness(Index atom) const { return 1 - model_.nearness(outlook_, model_.atoms[atom]); }
  // Lets the atom be a placeholder where it is far.
  void doubt(Index atom);

  // For each row.
  double log_likelihood() const;
  // How sure it is of the errors that it sees: their mean probability of being wrong.
  double clarity() const;
  // The share of the rows that the law and the atoms clearly don't account for.
  double rejected_share() const;
  const Array& beliefs() const { return beliefs_; }
  const ErrorModel& model() const { return model_; }

  // For new rows, whose errors are `optimism` times those of these, and may be of any kind.
  ErrorModel calibrated(double optimism) const;

 private:
  void place_knots(Index count);
  void judge(bool every_kind = false);
  void learn_shares();
  void limit_to_cleanest_level();
  void cap_shares();
  void learn_ranges();
  void learn_atoms();
  void learn_copies();
  void learn_missed();
  void learn_grid();
  void try_laws();
  void try_kinds();
  void try_gap(Index kind);
  void try_opening_gap(Index kind, double price);
  void try_closing_gap(Index kind, double price);
  Array doubts(Index kind) const;
  bool is_skewed() const { return model_.law->power() > 1 || model_.law->is_discrete(); }
  double usual_noise() const;
  Array law_weights() const;
  Array without_atoms(Array weights) const;

  ErrorModel model_;
  Forecast forecast_;
  Array y_, values_, weights_, plausible_, vouched_, off_grid_;
  Outlook outlook_;
  Densities densities_;
  Array total_, beliefs_;
};

}  // namespace robustelm

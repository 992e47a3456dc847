// One output as Auto fits it: its link, its error model, and how each row is judged so far.
#pragma once

#include "likelihood/error_fit.hpp"
#include "likelihood/working.hpp"

namespace robustelm {

// What the survey settles about an output.
struct OutputPlan {
  Link link;
  ErrorModel errors;  // as `ErrorFit::start` needs it
  bool family_is_given = false;
  double exposure_per_weight = 0;
  double noise = 1;               // the usual size of an error in the score
  Matrix coef;                    // of the survey's layer, for the score
  std::vector<bool> predictable;  // for each atom: the inputs tell which rows have it
};

// Its arrays have a value for each row.
struct Output : OutputPlan {
  // `weights` have a mean of about 1, and are `weight_factor` times the caller's.
  Output(OutputPlan plan, Array y, Array weights, double weight_factor);

  Array y, weights, exposure;
  Array plausible;  // 0 for a target that is wild whatever the error model says
  Array vouched;    // 1 for one that is sound whatever it says; or empty
  Array scores;     // from a fit that hasn't seen the row
  Array leverages, log_spreads;
  Array beliefs;
  double log_likelihood = 0;  // for each row

  Forecast forecast() const;
  Forecast forecast(const std::vector<Index>& rows) const;
  ErrorFit error_fit(const std::vector<Index>& rows) const;

  // Fits a new error model to these rows, from their scores and beliefs. It tries other starts
  // where those may have misled it: `second_opinion` is other beliefs in these rows, or empty.
  void start_errors(const std::vector<Index>& rows, const Array& second_opinion = {});
  // Goes on from the one before. The scores may have `moved` far since the beliefs were formed.
  void revise_errors(const std::vector<Index>& rows, bool moved = false);

  void believe(const Runtime& runtime);
  WorkingRows working() const;

  // Makes the predictions of amounts add up to the sound targets. It scales a root's link, and
  // otherwise returns what it has added to the scores.
  double balance();
  // The error model for new rows, whose errors are `optimism` times those of these.
  ErrorModel conclude(const std::vector<Index>& rows, double optimism);
};

}  // namespace robustelm

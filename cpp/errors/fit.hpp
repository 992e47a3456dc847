// Fits a Mixture to some rows, by steps that never lower one penalised likelihood.
#pragma once

#include "errors/mixture.hpp"
#include "runtime/row_loops.hpp"

namespace robustelm::errors {

struct Targets {
  Values y;
  Values counts;    // how many rows each stands for
  Values verified;  // 1 if known to be right; may be empty
  Values tame;      // 0 if wild; only the starts need it
};

// From sample weights. Their mean is about 1, and none can outweigh the others.
Values counts_of(Values weights);

class Fit {
 public:
  // `blank` has the axis and the caller's assumptions. The fit starts from these beliefs in the
  // rows, and from this share of errors. `runtime` must outlive it.
  Fit(const Runtime& runtime, Mixture blank, Targets targets, const Forecasts& forecasts,
      Values beliefs, double share);

  // The likelihood has two kinds of peak. This climbs one by believing every row that isn't wild,
  // and the other by believing only rows near their predictions, and returns the better.
  static Fit best_of_starts(const Runtime& runtime, const Mixture& blank, const Targets& targets,
                            const Forecasts& forecasts);

  // Takes new predictions of the same rows, and measures their misses anew. The objective before
  // this can't be compared with that after it.
  void see(const Forecasts& forecasts);
  // Takes that many steps, or fewer if they gain next to nothing.
  void climb(int steps);

  // The penalised log-likelihood, for each row.
  double objective() const { return objective_ / total_; }
  const Mixture& mixture() const { return mixture_; }
  const Targets& targets() const { return targets_; }

 private:
  static constexpr Index kBends = 4;
  // The share of errors that is tried again whenever the predictions change.
  static constexpr double kRevived = 0.01;

  // Mean distances of some targets.
  struct Misses {
    double from_expected, from_mean;
    double explained() const { return std::max(1 - from_expected / from_mean, 0.0); }
  };

  Index rows() const { return size_of(targets_.y); }
  Index levels() const { return size_of(mixture_.levels); }

  // In fit_starts.cpp.
  static Fit from_start(const Runtime& runtime, const Mixture& blank, const Targets& targets,
                        const Forecasts& forecasts, bool wary);
  bool is_better_than(const Fit& trusting) const;
  bool has_one_smooth_tail() const;
  Values beliefs_with_atoms() const;
  double latent_miss(Values beliefs) const;
  Values beliefs() const;

  // In fit_tables.cpp: all that follows from the predictions, and that a step leaves alone.
  void shape_bends(const Values& beliefs);
  void place_levels(const Forecasts& forecasts);
  void measure_misses(const Forecasts& forecasts, const Values& beliefs);
  double mean_miss(const Values& gaps, const Values& beliefs) const;
  Misses misses_among(const Values& beliefs) const;
  void place_rows(const Forecasts& forecasts);
  void tabulate_copies();
  void bound_copies(const Forecasts& forecasts, const Values& beliefs);

  // In fit_guesses.cpp.
  void guess_rates(const Values& beliefs);
  double guess_law(const Values& bend_weights);
  void seed_errors(const Values& doubts, double share);

  // In fit_verified.cpp.
  void clear_components();

  // In fit_steps.cpp.
  Values parameters() const;
  void set_parameters(const Values& parameters);
  void limit_share();
  double law_penalty(Values* gradient, Values* curvature) const;
  double price(Values* pseudo_counts, Values* slopes) const;
  double rate_penalty(Values* pseudo_counts, Values* slopes) const;
  void evaluate(bool has_law_changed);
  void update_shares();
  void differentiate(Values& gradient, Values& curvature) const;
  void update_law();

  const Runtime* runtime_;
  Targets targets_;
  double total_;
  double dirtiness_ = 0;      // from 0 to 1: whether the start has found many errors
  bool is_lopsided_ = false;  // whether the start has found one smooth tail
  double most_copies_ = 1;    // as a share of the rows
  Mixture mixture_;
  Values bends_, bend_weights_;  // T is a weighted sum of these kBends tables over the knots
  double floor_ = 0;             // in v: where the bends begin
  Values level_rows_;            // how many rows each level has
  std::vector<Row> rows_;
  std::vector<Interval> intervals_;
  Values chances_;                    // p(y | x)
  Values amounts_;                    // the probability that a row is sound and no atom
  double objective_ = 0, reach_ = 1;  // of the next Newton step
};

}  // namespace robustelm::errors

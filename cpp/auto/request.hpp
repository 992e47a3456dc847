// What a fit is asked for, and what it returns: the same for every method.
#pragma once

#include <chrono>
#include <functional>

#include "data/sample.hpp"
#include "features/head.hpp"
#include "likelihood/judge.hpp"
#include "solvers/method.hpp"

namespace robustelm {

struct FitOptions {
  std::optional<Hidden> hidden;  // empty if the inputs are the features
  Method method;
  bool intercept = true;
  Precision precision = Precision::float64;
  std::uint64_t seed = 0;

  // For Auto alone.
  double effort = 1;
  std::optional<Index> family;  // in kFamilies
  std::vector<Index> levels;    // the inputs end in a column of codes for each of these
  Folds folds;                  // those that the inputs' encoding used; may be empty
  std::function<void(double share)> progress;  // may be empty
};

// The seconds that each step of a fit took.
class Trace {
 public:
  // Books the time since the last mark.
  void mark(const char* step) {
    const Clock::time_point before = std::exchange(last_, Clock::now());
    steps.emplace_back(step, std::chrono::duration<double>(last_ - before).count());
  }

  std::vector<std::pair<const char*, double>> steps;

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
};

// Each training row, as judged by a fit that hasn't seen it.
struct RowResults {
  Matrix means, widenings;  // rows x outputs
  Matrix causes;            // rows x causes, for the row's most doubtful output
};

// In the units of y.
struct Fit {
  Network network;
  Method method;  // with every "auto" resolved
  Matrix coef, residuals;
  Vector weights, objective;
  bool converged = true;
  bool interpolates = false;  // it passes through every row that it trusts, so it can't judge any
  LazyPosterior posterior;
  double outlier_share = 0;  // as the automatic settings found it; 0 if there were none
  Trace trace;

  // Only Auto gives these. Other methods are judged later, by `judge_residuals`.
  Vector penalties;  // each feature's ridge, for the sample weights times `weights`
  std::optional<Head> head;
  std::optional<Errors> errors;
  RowResults rows;
};

}  // namespace robustelm

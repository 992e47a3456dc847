// A grid of settings, scored on held-out rows of features that are projected once.
#pragma once

#include "fit/fit.hpp"
#include "search/scoring.hpp"

namespace robustelm {

struct Fold {
  std::vector<Index> train;
  std::vector<Index> test;  // rows of the validation data if there is any, else of the data
};

struct GridScores {
  Vector scores;  // in the units of y
  Index unconverged = 0;
};

// `grid` replaces the method in `options`. `progress` is called after each fit.
GridScores search(const Runtime& runtime, const Data& data, const std::optional<Data>& validation,
                  const FitOptions& options, const std::vector<Method>& grid,
                  const std::vector<Fold>& folds, Scoring scoring, Callback<void()> progress);

}  // namespace robustelm

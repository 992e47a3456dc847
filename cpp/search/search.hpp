// A grid of settings, scored on held-out rows.
#pragma once

#include "fit/fit.hpp"
#include "search/scoring.hpp"

namespace robustelm {

struct Fold {
  std::vector<Index> train;
  std::vector<Index> test;  // rows of the validation data if there is any, else of the data
};

// Folds that share an encoding, and so their features, which are projected once.
struct EncodedFolds {
  Data data;
  std::optional<Data> validation;
  std::vector<Fold> folds;
  Vector verified;  // as in ScoredRows
};

struct GridScores {
  Vector scores;  // in the units of y
  Index unconverged = 0;
};

// `grid` replaces the method in `options`. `progress` is called after each fit.
GridScores search(const Runtime& runtime, const std::vector<EncodedFolds>& encodings,
                  const FitOptions& options, const std::vector<Method>& grid, Scoring scoring,
                  Callback<void()> progress);

}  // namespace robustelm

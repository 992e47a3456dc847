// What the targets say of each level of a category, with each fold left out in turn.
#pragma once

#include "encoding/rows.hpp"

namespace robustelm {

class LevelSums {
 public:
  LevelSums(const FoldedRows& rows, const Factor& factor);

  struct Effects {
    FoldTable table;
    double evidence;  // by how many standard errors the levels differ more than by chance
  };

  // The best linear prediction of each level's effect on some scores. A one-way analysis of
  // variance estimates the variances within and between levels.
  Effects shrunken_means(const double* scores) const;

  // The log of each level's share of the weight, less its mean; 0 for a level that has none.
  FoldTable log_frequencies() const;

 private:
  FoldTable sums(Callback<double(Index row)> value) const;

  FoldedRows rows_;
  Factor factor_;
  FoldTable totals_, sizes_;  // of the weights, and Kish's effective number of rows
};

}  // namespace robustelm

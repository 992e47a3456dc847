// Ridge fits without each fold. Rows of one group or spell can hold up a feature between them,
// which leaving out single rows doesn't show.
#pragma once

#include "data/folds.hpp"
#include "linalg/normal_equations.hpp"
#include "linalg/problem.hpp"

namespace robustelm {

class BlockFolds {
 public:
  // Sums each fold's rows. `problem` must outlive the object.
  BlockFolds(const Problem& problem, const Vector& weights, const Folds& folds);

  struct Fits {
    Matrix
        coef;  // a row for each output and, within it, each fold; NaN if the fold can't be left out
    double loss;  // the weighted squares of each fold's rows, under the fit without them
  };
  Fits fit(const Vector& penalties) const;

 private:
  const Problem& problem_;
  Moments all_;
  std::vector<Matrix> sums_;  // of each fold; empty if it has no weight
};

}  // namespace robustelm

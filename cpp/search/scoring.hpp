// How well each setting of a grid predicts the rows that it wasn't fitted on.
#pragma once

#include <vector>

#include "linalg/problem.hpp"

namespace robustelm {

enum class Scoring {
  robust,  // the root of the mean Welsch loss, at 3 times the grid's least median residual
  rmse
};

struct HeldOut {
  std::vector<Index> rows;
  std::vector<Matrix> coefs;  // one for each setting
};

// Pools the folds' residuals on rows of `judge`. In the units of its targets.
Vector score(const Problem& judge, const std::vector<HeldOut>& folds, Scoring scoring);

}  // namespace robustelm

// How well each setting of a grid predicts the rows that it wasn't fitted on.
#pragma once

#include <memory>
#include <vector>

#include "linalg/problem.hpp"

namespace robustelm {

enum class Scoring {
  robust,  // the root of the mean Welsch loss, at 3 times the grid's least median residual
  rmse
};

// The rows that coefficients are scored on.
struct ScoredRows {
  Design design;
  Matrix targets;  // in `unit`s of y
  Vector weights;
  double unit;
  Vector verified;  // 1 for a row whose loss is its squared error in any scoring; or empty
};

struct HeldOut {
  std::shared_ptr<const ScoredRows> among;
  std::vector<Index> rows;
  std::vector<Matrix> coefs;  // one for each setting
};

// Pools the folds' residuals. In the units of y.
Vector score(const Runtime& runtime, const std::vector<HeldOut>& folds, Scoring scoring);

}  // namespace robustelm

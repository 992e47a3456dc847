// What a fit is asked for: the same for every method.
#pragma once

#include <functional>

#include "data/sample.hpp"
#include "errors/family.hpp"
#include "features/network.hpp"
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
  std::optional<Family> family;
  std::vector<Index> levels;          // the inputs end in a column of codes for each of these
  Index classes = 0;                  // of labels, which come as one column of codes; 0 for amounts
  std::optional<double> error_share;  // that the caller expects
  Vector verified;                    // 1 for each row that is known to be right; may be empty
  Folds folds;           // empty unless the encoding, the groups or the time have settled them
  bool blocked = false;  // the folds hold whole groups or spells, so no row is left out alone
  std::optional<bool> separate;  // see Copies; empty unless the encoding has settled it
  std::function<void(double share)> progress;  // may be empty
};

}  // namespace robustelm

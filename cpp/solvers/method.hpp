// A method's settings, and what a solver returns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "linalg/ridge_system.hpp"

namespace robustelm {

enum class Algorithm { ridge, reselm, suber, irls, welm, irwelm, orelm, automatic };

// Each algorithm reads the fields that it has in Python. An empty one is "auto"; solvers are given
// none of those.
struct Method {
  Algorithm algorithm = Algorithm::ridge;
  std::optional<double> C;
  std::optional<double> sigma;  // in the units of y
  std::optional<double> keep;
  bool robust_start = false;
  bool accelerate = true;
  std::string loss;
  bool l1_penalty = false;
  double least_coefficient = 1e-6;  // below this, in y's units, the l1 penalty is a quadratic
  Index max_iter = 0;
  double tol = 0;

  double ridge() const { return 1 / C.value(); }
  // From a robust start a target this far out has the pull of any further one, and has a square.
  double furthest_target() const { return robust_start ? 1e100 : kInfinity; }
};

// In the problem's scaled units.
struct Solution {
  LinearFit fit;
  Vector weights;  // the method's own, as a factor on the sample weights
  // (loss + ridge * penalty) / 2 at the start and after each step. Times `objective_unit` it is the
  // objective that the method documents.
  std::vector<double> objective;
  double objective_unit = 1;
  bool converged = true;
  LazyPosterior posterior;

  Index steps() const { return static_cast<Index>(objective.size()) - 1; }
};

// Coefficients to start from; empty for the papers' start, the ridge fit to all rows.
using Start = std::optional<Matrix>;

// The papers write |coef|^2 / 2 + C loss / 2. At C = inf only the loss is left.
inline double objective_unit(const Problem& problem, const Method& method) {
  return (*method.C < kInfinity ? *method.C : 1) * problem.unit * problem.unit;
}

inline double ridge_objective(double loss, double ridge, const Matrix& coef) {
  return (loss + (ridge > 0 ? ridge * slopes(coef).squaredNorm() : 0)) / 2;
}

// The sum of weights * values, where a weight of 0 hides even an infinite value.
inline double weighted_sum(const Vector& weights, const Vector& values) {
  double sum = 0;
  for (Index i = 0; i < weights.size(); ++i) sum += weights[i] > 0 ? weights[i] * values[i] : 0;
  return sum;
}

// Rounding in float32 features moves the coefficients by up to about 1e-4 of their size at every
// step. Methods whose objective can rise have no other way to see that they are at that limit.
inline double reachable_tolerance(Precision precision, double tol) {
  return precision == Precision::float32 && tol > 0 ? std::max(tol, 1e-4) : tol;
}

// |step| <= tol |coef|, on the slopes unless there are none. Never true for tol = 0.
inline bool is_small(const Matrix& step, const Matrix& coef, double tol) {
  const double size = slopes(coef).norm();
  return tol > 0 &&
         (size > 0 ? slopes(step).norm() <= tol * size : step.norm() <= tol * coef.norm());
}

}  // namespace robustelm

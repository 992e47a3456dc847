// Newton's method for RESELM's last steps, in which quasi-Newton moves gain few digits each.
#pragma once

#include "solvers/dca.hpp"

namespace robustelm {

class HessianGuide {
 public:
  // `sigma` is in the problem's units.
  HessianGuide(const Problem& problem, const Method& method, double sigma);

  // Call after each accepted move. Near a minimum, gives the iteration the Hessian if that is
  // likely to save more steps than it costs.
  void advise(Dca& dca, const Matrix& fitted);

 private:
  // Empty unless the Hessian is positive definite, beyond its rounding.
  NewtonStep factor(const Matrix& fitted) const;

  const Problem& problem_;
  double ridge_, sigma_, tol_;
  Vector shift_;
  Precision arithmetic_ = Precision::float64;
  double cost_ = kInfinity;  // in steps
  double next_try_ = kInfinity;
};

}  // namespace robustelm

// RESELM's one fused pass over H: residuals, loss, weights and gradient, a few rows at a time.
#pragma once

#include "kernels/exponential_loss.hpp"
#include "linalg/ridge_system.hpp"

namespace robustelm {

class ReselmPass {
 public:
  // `sigma` is in the problem's units.
  ReselmPass(const Problem& problem, double sigma) : problem_(problem), loss_(sigma) {}

  void evaluate(const Matrix& coef, Evaluation& at) const;

  // For one output and a rough system: fills `at`'s loss and fitted values, and returns DCA's step
  // to about nine digits of `coef`.
  //
  // A step is a linear solve, which refinement would make exact for a further pass. Here the pass
  // that evaluates `coef` also refines a guess at the step's end, and evaluates that guess to get
  // the next one. So H is still read once for each step.
  Matrix refined_step(const RidgeSystem& system, const Matrix& coef, Evaluation& at);

 private:
  // A sweep's Pull.
  double pull_of(Index begin, Index count, const double* fitted, double* pull) const;

  const Problem& problem_;
  ExponentialLoss loss_;
  Matrix guess_;  // at the end of the next step
};

}  // namespace robustelm

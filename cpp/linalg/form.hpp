// The three ways to factor a ridge system. RidgeSystem chooses among them.
#pragma once

#include <memory>

#include "linalg/posterior.hpp"
#include "linalg/problem.hpp"

namespace robustelm {

class Form {
 public:
  virtual ~Form() = default;

  // False if this form can't solve the system accurately. Weights may be 0.
  virtual bool factor(const Vector& weights, const Vector& penalties) = 0;

  // The ridge fit to the problem's targets.
  virtual Matrix solve() const = 0;

  // The ridge fit to the targets fitted + pull / weight, less `coef`. `descent` is the evaluation's
  // gradient less the penalty's.
  virtual Matrix step(const Matrix& coef, const Evaluation& at, const Matrix& descent) const = 0;

  // Whether a step from `solve` is likely to gain digits that matter.
  virtual bool needs_refinement() const { return false; }

  virtual Vector leverages() const = 0;

  // Leaves the form unusable. The result doesn't refer to the problem.
  virtual LazyPosterior release() = 0;
};

// Features x features. Updates its moments when only a few weights change.
std::unique_ptr<Form> primal_form(const Problem& problem, Precision arithmetic);

// Rows x rows. The penalties must be equal and positive.
std::unique_ptr<Form> dual_form(const Problem& problem);

// Slower, but never fails: where the system is singular, it gives the least norm.
std::unique_ptr<Form> orthogonal_form(const Problem& problem);

}  // namespace robustelm

// RESELM's iteration without its arithmetic: it names a point, is told the objective there, and
// decides what to do next. One fit drives one of these, and a grid search many side by side.
#pragma once

#include "solvers/method.hpp"
#include "solvers/quasi_newton.hpp"

namespace robustelm {

class Dca {
 public:
  // `method` must outlive the iteration.
  Dca(const Method& method, Matrix start) : method_(&method) { trial_.coef = std::move(start); }

  bool finished() const {
    return converged_ || static_cast<Index>(objective_.size()) > method_->max_iter;
  }
  bool converged() const { return converged_; }
  const Matrix& coef() const { return current_.coef; }
  const std::vector<double>& objective() const { return objective_; }

  // The point to evaluate next.
  const Matrix& trial() const { return trial_.coef; }

  // Returns whether the trial is accepted. Only then is `complete` called, to fill in its descent
  // and its step.
  bool advance(double objective, Callback<void(Slope&)> complete) {
    if (!objective_.empty() && !accepts(objective)) return false;
    complete(trial_);
    if (!objective_.empty()) {
      if (method_->accelerate) history_.learn(current_, trial_);
      // An accelerated move can be short by chance, so DCA's step from its end must be short too.
      converged_ = is_small(trial_.coef - current_.coef, trial_.coef, method_->tol) &&
                   (!method_->accelerate || is_small(trial_.step, trial_.coef, method_->tol));
    }
    std::swap(current_, trial_);
    objective_.push_back(objective);
    propose();
    return true;
  }

  // Later moves start from this guess at the Hessian, until it leads one astray.
  void follow(NewtonStep newton) {
    newton_ = std::move(newton);
    history_.forget();
    propose();
  }

 private:
  bool is_plain() const { return history_.empty() && !newton_; }

  void propose() {
    trial_.coef =
        current_.coef + (is_plain() ? current_.step : history_.direction(current_, newton_));
  }

  bool accepts(double objective) {
    if (is_plain()) {
      // In exact arithmetic DCA's own step always descends, so a rise is the precision's limit.
      converged_ = method_->tol > 0 && !(objective <= objective_.back());
      return !converged_;
    }
    if (objective < objective_.back()) return true;
    if (history_.empty()) newton_ = {};
    history_.forget();
    propose();
    return false;
  }

  const Method* method_;
  Slope current_, trial_;
  QuasiNewton history_;
  NewtonStep newton_;
  std::vector<double> objective_;
  bool converged_ = false;
};

}  // namespace robustelm

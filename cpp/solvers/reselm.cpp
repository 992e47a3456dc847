// Wang et al.'s Algorithm 1. Its step is the ridge fit to the targets H coef + r exp(-r^2/sigma^2),
// which minimises a quadratic that lies above the objective and touches it at coef.
#include "kernels/selection.hpp"
#include "solvers/exponential_loss.hpp"
#include "solvers/quasi_newton.hpp"
#include "solvers/solvers.hpp"

namespace robustelm {
namespace {

struct Iterate {
  Slope slope;
  Evaluation at;
  double objective;
};

class Reselm {
 public:
  Reselm(const Problem& problem, const Method& method)
      : problem_(problem), method_(method), loss_(*method.sigma / problem.unit), system_(problem) {
    system_.factor(problem.weights, method.ridge());
  }

  Solution run(const Start& start) {
    Solution solution;
    evaluate(start ? *start : system_.solve(), current_);
    find_step(current_);
    solution.objective = {current_.objective};
    solution.converged = false;
    while (solution.steps() < method_.max_iter && !solution.converged) {
      if (!(method_.accelerate && try_accelerated_step())) {
        evaluate(current_.slope.coef + current_.slope.step, next_);
      }
      // In exact arithmetic DCA's step always descends, so this is the limit of the precision.
      if (method_.tol > 0 && !(next_.objective <= current_.objective)) {
        solution.converged = true;
        break;
      }
      find_step(next_);
      if (method_.accelerate) history_.learn(current_.slope, next_.slope);
      solution.converged = has_converged();
      std::swap(current_, next_);
      solution.objective.push_back(current_.objective);
    }

    solution.weights = loss_.weights(row_norms(problem_.targets - current_.at.fitted));
    solution.fit = {std::move(current_.slope.coef), std::move(current_.at.fitted)};
    solution.objective_unit = objective_unit(problem_, method_);
    solution.posterior = system_.release();
    return solution;
  }

 private:
  // The one fused pass: residuals, loss, weights and gradient, a few rows at a time.
  void evaluate(Matrix coef, Iterate& iterate) const {
    using Values = ExponentialLoss::Values;
    static_assert(Values::kSize == kSweepRows);
    const Index outputs = problem_.outputs();
    const auto pull_of = [&](Index begin, Index count, const double* fitted, double* pull) {
      const double *targets = &problem_.targets(begin, 0), *weights = &problem_.weights[begin];
      Values losses, factors;
      if (outputs == 1 && count == kSweepRows) {
        const Values residuals = Values::load(targets) - Values::load(fitted);
        loss_.evaluate(residuals * residuals, losses, factors);
        (residuals * factors * Values::load(weights)).store(pull);
        return (losses * Values::load(weights)).sum();
      }
      double squares[kSweepRows] = {}, present[kSweepRows] = {};
      for (Index i = 0; i < count; ++i) {
        present[i] = weights[i];
        for (Index j = i * outputs; j < (i + 1) * outputs; ++j) {
          pull[j] = targets[j] - fitted[j];
          squares[i] += pull[j] * pull[j];
        }
      }
      loss_.evaluate(Values::load(squares), losses, factors);
      (factors * Values::load(present)).store(squares);
      for (Index i = 0; i < count; ++i) {
        for (Index j = i * outputs; j < (i + 1) * outputs; ++j) pull[j] *= squares[i];
      }
      return (losses * Values::load(present)).sum();
    };
    iterate.at.sweep(problem_.design, coef, pull_of);
    iterate.objective = ridge_objective(iterate.at.loss, method_.ridge(), coef);
    iterate.slope.coef = std::move(coef);
  }

  void find_step(Iterate& iterate) const {
    iterate.slope.descent = system_.descent(iterate.slope.coef, iterate.at);
    iterate.slope.step = system_.step(iterate.slope.coef, iterate.at);
  }

  // True if it leaves in next_ a point of lower objective.
  bool try_accelerated_step() {
    if (history_.empty()) return false;
    evaluate(current_.slope.coef + history_.direction(current_.slope), next_);
    if (next_.objective < current_.objective) return true;
    history_.forget();
    return false;
  }

  // An accelerated move can be short by chance, so DCA's step from its end must be short too.
  bool has_converged() const {
    const Matrix& coef = next_.slope.coef;
    return is_small(coef - current_.slope.coef, coef, method_.tol) &&
           (!method_.accelerate || is_small(next_.slope.step, coef, method_.tol));
  }

  const Problem& problem_;
  const Method& method_;
  ExponentialLoss loss_;
  RidgeSystem system_;
  QuasiNewton history_;
  Iterate current_, next_;
};

}  // namespace

Solution solve_reselm(const Problem& problem, const Method& method, const Start& start) {
  return Reselm(problem, method).run(start);
}

}  // namespace robustelm

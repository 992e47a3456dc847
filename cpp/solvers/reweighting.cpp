#include "solvers/reweighting.hpp"

#include "solvers/losses.hpp"

namespace robustelm {
namespace {

// Steps this small would soon be lost in the error of a float32 Gram matrix.
constexpr double kSettlingStep = 1e-2;

double objective_at(const Method& method, const Matrix& coef, double unit, double loss) {
  if (!method.l1_penalty) return ridge_objective(loss, method.ridge(), coef);
  return loss / 2 + method.ridge() * slopes(coef).colwise().norm().sum() / unit;
}

}  // namespace

double floored_deviation(const Problem& problem, double deviation) {
  return std::max(deviation, least_deviation(problem.design.precision()));
}

Reweighting weigh_by_loss(const std::string& name, const Vector& norms, const Vector& weights,
                          double deviation) {
  Reweighting result{Vector(norms.size()), 0};
  with_loss(name, [&](auto loss) {
    const double width = loss.kTuning * deviation;
    for (Index i = 0; i < norms.size(); ++i) {
      result.weights[i] = loss.weight(norms[i] / width);
      result.loss += weights[i] * loss.value(norms[i] / width);
    }
    result.loss *= width * width;
  });
  return result;
}

Vector penalties_at(const Method& method, const Matrix& coef, double unit) {
  if (!method.l1_penalty) return Vector::Constant(coef.cols() - 1, method.ridge());
  return method.ridge() /
         (slopes(coef).colwise().norm().array() * unit).max(method.least_coefficient);
}

Solution reweight(const Problem& problem, const Method& method, const Start& start,
                  Callback<Reweighting(const Matrix& residuals)> weigh) {
  const double tol = reachable_tolerance(problem.design.precision(), method.tol);
  RidgeSystem system(problem);
  Solution solution;
  if (start) {
    solution.fit = {*start, problem.design.fitted(*start)};
  } else {
    system.factor(problem.weights, method.ridge());
    solution.fit = system.fit();
  }

  solution.converged = false;
  bool settling = false;
  while (true) {
    require_no_overflow(solution.fit.fitted.allFinite());
    Reweighting next = weigh(problem.targets - solution.fit.fitted);
    solution.objective.push_back(objective_at(method, solution.fit.coef, problem.unit, next.loss));
    if (solution.converged || solution.steps() == method.max_iter) break;

    solution.weights = std::move(next.weights);
    if (settling) system.sum_in_float64();
    system.factor(solution.weights.cwiseProduct(problem.weights),
                  penalties_at(method, solution.fit.coef, problem.unit));
    const Matrix previous = std::exchange(solution.fit, system.fit()).coef;
    const Matrix step = solution.fit.coef - previous;
    solution.converged = is_small(step, solution.fit.coef, tol);
    settling = is_small(step, solution.fit.coef, kSettlingStep);
  }
  solution.objective_unit = objective_unit(problem, method);
  solution.posterior = system.release();
  return solution;
}

}  // namespace robustelm

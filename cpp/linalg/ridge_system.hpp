// Weighted ridge regression on a problem's features: the linear solve inside every method.
#pragma once

#include "linalg/form.hpp"

namespace robustelm {

// Coefficients, and what they predict for each row.
struct LinearFit {
  Matrix coef, fitted;
};

// About what refining a rough solution takes.
inline constexpr double kRefiningPasses = 4;

// Takes the cheapest form that is accurate: the dual for fewer rows than features, else the primal
// in the features' precision, then the primal in float64, then the orthogonal.
class RidgeSystem {
 public:
  // `problem` must outlive the system.
  explicit RidgeSystem(const Problem& problem) : problem_(problem) {}

  // Minimises sum of weights r^2 + ridge |slopes|^2. `weights` replace the problem's, and may be 0.
  // A call with the weights unchanged, or few of them changed, reuses the Gram matrix.
  void factor(const Vector& weights, double ridge);
  // With a ridge for each feature.
  void factor(const Vector& weights, const Vector& penalties);

  // `factor` with the problem's weights, for a caller that can do with rough `solve` and `step` at
  // the price of so many more passes over H. Where that pays, well conditioned float64 features are
  // summed in float32: `fit` refines the solution, and leverages keep about five digits.
  void factor_roughly(double ridge, double extra_passes);

  // Whether float64 features were summed in float32.
  bool is_rough() const {
    return kind_ == Kind::primal_float32 && problem_.design.precision() == Precision::float64;
  }

  // From the next `factor` on, float32 features are summed in float64: half the speed, but nearby
  // weights then give nearby solutions.
  void sum_in_float64();

  // The solution straight from the factor.
  Matrix solve() const { return form_->solve(); }

  // The solution, refined against H where the factor alone would lose digits.
  LinearFit fit();

  // The ridge fit to the targets fitted + pull / weight, less `coef`.
  Matrix step(const Matrix& coef, const Evaluation& at) const {
    return form_->step(coef, at, descent(coef, at));
  }

  // Minus the gradient of (loss + penalty) / 2.
  Matrix descent(const Matrix& coef, const Evaluation& at) const;

  // h' (H'WH + ridge)^-1 h for every row, also those of weight 0.
  Vector leverages() const { return form_->leverages(); }

  // Leaves the system unusable.
  LazyPosterior release();

 private:
  enum class Kind { none, dual, primal_float32, primal_float64, orthogonal };

  void use(Kind kind);
  void factor_or_escalate();
  bool refine(LinearFit& fit) const;

  const Problem& problem_;
  Kind kind_ = Kind::none;
  std::unique_ptr<Form> form_;
  Vector weights_, penalties_;
};

}  // namespace robustelm

// What every solver is given, and what one pass over it yields.
#pragma once

#include <stdexcept>

#include "features/design.hpp"

namespace robustelm {

// Solvers see (y - centre) / unit. The unit is a power of two, so dividing by it is exact.
struct TargetScale {
  Vector centre;  // zeros without an intercept
  double unit = 1;

  // From the bulk of y, so that wrong targets of any size don't cost the others their digits.
  // `weights` are positive, or empty for all ones.
  static TargetScale of(const Eigen::Ref<const Matrix>& y, bool intercept,
                        const Vector& weights = {});

  // Scaled targets, pulled in to `limit`.
  Matrix apply(const Eigen::Ref<const Matrix>& y, double limit = kInfinity) const;
  // In y's units, from scaled fitted values.
  Matrix residuals(const Eigen::Ref<const Matrix>& y, Matrix fitted) const;
  // Coefficients for scaled targets, as coefficients for y.
  Matrix restore(const Matrix& coef) const;
};

struct Problem {
  const Design& design;
  const Matrix& targets;  // rows x outputs, scaled
  const Vector& weights;  // positive
  bool intercept;
  double unit;                  // of the targets
  bool needs_leverages = true;  // false for a fit that no model keeps

  const Runtime& runtime() const { return design.runtime(); }
  Index rows() const { return design.rows(); }
  Index features() const { return design.columns(); }
  Index outputs() const { return targets.cols(); }
};

inline void require_no_overflow(bool finite) {
  if (!finite) throw std::invalid_argument("X or y holds values so large that the fit overflows");
}

// The coefficients without the intercept.
inline auto slopes(const Matrix& coef) { return coef.leftCols(coef.cols() - 1); }

// A loss at given coefficients. A row's pull is its weight times the derivative of half its loss.
struct Evaluation {
  Matrix fitted, pull;  // rows x outputs
  Matrix gradient;      // pull' [H 1], the direction in which the loss falls
  double loss = 0;      // weighted sum

  void sweep(const Design& design, const Matrix& coef, Pull fill) {
    loss = design.sweep(coef, fill, fitted, pull, gradient);
  }
};

}  // namespace robustelm

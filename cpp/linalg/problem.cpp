#include "linalg/problem.hpp"

#include <cmath>

#include "data/selection.hpp"

namespace robustelm {
namespace {

// Eigen walks a view row by row, even if a row is one value. Through `flat` it vectorises.
bool is_one_run(const Eigen::Ref<const Matrix>& y) { return y.cols() == 1 && y.outerStride() == 1; }

auto flat(const Eigen::Ref<const Matrix>& y) {
  return Eigen::Map<const Matrix>(y.data(), y.rows(), 1).array();
}

}  // namespace

TargetScale TargetScale::of(const Eigen::Ref<const Matrix>& y, bool intercept,
                            const Vector& weights) {
  // Medians of all the rows: in any sample, wrong targets may be the majority.
  TargetScale scale{Vector::Zero(y.cols()), 1};
  for (Index k = 0; intercept && k < y.cols(); ++k) {
    scale.centre[k] = quantile(y.col(k), weights, 0.5);
  }
  Vector distances = Vector::Zero(y.rows());
  for (Index k = 0; k < y.cols(); ++k) {
    distances = distances.array().max((y.col(k).array() - scale.centre[k]).abs());
  }
  double spread = quantile(distances, weights, 0.5);
  // Where most targets are equal, the nearest other one is the least likely to be wrong.
  if (spread == 0) {
    const Eigen::ArrayXXd all = (y.rowwise() - scale.centre.transpose()).array().abs();
    spread = (all > 0).select(all, kInfinity).minCoeff();
    spread = std::min(spread, std::max(1.0, scale.centre.cwiseAbs().maxCoeff()));
  }
  scale.unit = std::ldexp(1.0, std::ilogb(std::clamp(spread, 1e-300, 1e300)));
  return scale;
}

Matrix TargetScale::apply(const Eigen::Ref<const Matrix>& y, double limit) const {
  const double factor = 1 / unit;
  if (is_one_run(y)) return ((flat(y) - centre[0]) * factor).max(-limit).min(limit);
  return ((y.rowwise() - centre.transpose()) * factor).cwiseMax(-limit).cwiseMin(limit);
}

Matrix TargetScale::residuals(const Eigen::Ref<const Matrix>& y, Matrix fitted) const {
  if (is_one_run(y)) {
    fitted = (flat(y) - centre[0]) - fitted.array() * unit;
  } else {
    fitted = (y.rowwise() - centre.transpose()) - fitted * unit;
  }
  return fitted;
}

Matrix TargetScale::restore(const Matrix& coef) const {
  Matrix restored = coef * unit;
  restored.col(coef.cols() - 1) += centre;
  return restored;
}

}  // namespace robustelm

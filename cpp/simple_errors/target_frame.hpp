// The origin and unit in which targets are judged.
#pragma once

#include "linalg/problem.hpp"

namespace robustelm {

// Targets with their bulk at about unit size.
struct FramedTargets {
  Matrix values;         // wild ones are pulled in, to where they are still wild but can be squared
  Vector tame;           // 0 for a wild row, else 1
  Vector first_beliefs;  // 0 also for a row in a cluster of outliers
};

struct TargetFrame {
  Vector median;
  double reach;  // of the bulk, from the median; 0 if the target is constant but for a few spikes
  bool intercept;

  static TargetFrame of(const Eigen::Ref<const Matrix>& y, const Vector& weights, bool intercept);

  Vector distances(const Eigen::Ref<const Matrix>& y) const;
  TargetScale scale() const;
  FramedTargets apply(const Eigen::Ref<const Matrix>& y) const;
};

}  // namespace robustelm

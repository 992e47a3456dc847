// Functions of the predicted level: linear between a few knots, and constant beyond them.
#pragma once

#include "data/state.hpp"

namespace robustelm {

// Where some rows' levels lie among at least two ascending knots.
class Places {
 public:
  Places() = default;
  Places(const Array& knots, const Array& levels) : count_(knots.size()) {
    fraction_ = Array::Zero(levels.size());
    for (Index k = 1; k < count_; ++k) {
      fraction_ += ((levels - knots[k - 1]) * (1 / (knots[k] - knots[k - 1]))).max(0.0).min(1.0);
    }
    left_ = fraction_.cast<int>().max(0).min(static_cast<int>(count_) - 2);
    fraction_ -= left_.cast<double>();
  }

  Index knots() const { return count_; }

  // From a value at each knot: for one row, and for each.
  template <class Values>
  double at(Index row, const Values& values) const {
    const double left = values[left_[row]];
    return left + fraction_[row] * (values[left_[row] + 1] - left);
  }
  Array interpolate(const Array& values) const {
    Array result(left_.size());
    for (Index i = 0; i < result.size(); ++i) result[i] = at(i, values);
    return result;
  }

  // For each knot, the sum of the rows' values, each shared between the two knots around it.
  Array collect(const Array& values) const {
    Array sums = Array::Zero(count_), passed = sums;
    for (Index i = 0; i < values.size(); ++i) {
      sums[left_[i]] += values[i];
      passed[left_[i]] += fraction_[i] * values[i];
    }
    sums -= passed;
    sums.tail(count_ - 1) += passed.head(count_ - 1);
    return sums;
  }

 private:
  Index count_ = 0;
  Eigen::ArrayXi left_;
  Array fraction_;
};

}  // namespace robustelm

// Fits a SimpleErrors to residuals, by expectation-maximisation.
#pragma once

#include "simple_errors/simple_errors.hpp"
#include "simple_errors/target_frame.hpp"

namespace robustelm {

class SimpleFit {
 public:
  // Continues from `start` if that has scales.
  SimpleFit(const FramedTargets& targets, const Vector& weights, Precision precision,
            SimpleErrors start = {});

  void update(const Residuals& residuals);

  // Heavy tails are safe to fit with, but hide moderate outliers. So for the verdict, this gives
  // the same fit with lighter ones if the residuals clearly favour that.
  SimpleFit sharpened(const Residuals& residuals) const;

  // Each row's probability of being sound.
  const Vector& beliefs() const { return beliefs_; }
  const Vector& factors() const { return factors_; }
  // The share of the rows that are clearly outliers.
  double rejected_share() const;
  double log_likelihood() const;

  const SimpleErrors& model() const { return model_; }
  // With quantiles and deviation, for residuals of new rows that are `optimism` times as large.
  SimpleErrors calibrated(const Residuals& residuals, double optimism) const;

 private:
  void place_scales(const Residuals& residuals, const Vector& noises);
  void update_scales(const Vector& positions, const Vector& noises, const Vector& evidence);
  void update_outliers(const Residuals& residuals, const Vector& sizes);

  Vector weights_, tame_, first_beliefs_;
  Vector scale_weights_;  // each row's say in the scale
  Vector first_output_;
  std::vector<Index> target_order_;
  double least_target_, greatest_target_, full_span_, least_scale_;
  bool one_output_;
  int updates_ = 0;
  SimpleErrors model_;
  Vector beliefs_, factors_, densities_;
};

// The noise of a finished fit, from its own residuals. `freedom` is the trace of its hat matrix.
struct JudgedResiduals {
  SimpleErrors noise;
  Vector beliefs;
};
JudgedResiduals judge_residuals(const Eigen::Ref<const Matrix>& y,
                                const Eigen::Ref<const Matrix>& residuals, const Vector& weights,
                                double freedom, Precision precision);

}  // namespace robustelm

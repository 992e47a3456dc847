// The loop at the heart of every automatic setting: fit a ridge regression, judge each row by its
// leave-one-out residual, and weigh the rows anew. The features may change between steps.
#pragma once

#include "auto/evidence.hpp"
#include "likelihood/noise_fit.hpp"

namespace robustelm {

class MixtureFit {
 public:
  // `weights` are those of a Sample, and with `targets` must outlive the fit.
  MixtureFit(const FramedTargets& targets, const Vector& weights, bool intercept,
             Precision precision, NoiseModel noise = {});

  // Takes the first weights from these coefficients. Otherwise the first step is least squares.
  void start_from(const Design& design, const Matrix& coef);

  void step(const Design& design);

  // Enough steps to get away from least squares.
  void begin(const Design& design);

  // Steps until the weights and the noise stand still, or `most_steps` times.
  void settle(const Design& design, int most_steps);

  Problem problem(const Design& design) const {
    return {design, targets_->values, *weights_, intercept_, 1};
  }

  // For the next step: the sample weights times the trust, scaled to count the sound rows.
  Vector row_weights() const;

  const NoiseFit& noise() const { return noise_; }
  // `last` was fitted with the sample weights times these two.
  double used_factor() const { return used_factor_; }
  const Vector& used_trust() const { return used_trust_; }

  Prior prior;
  EvidenceFit last;
  std::vector<double> objective;  // minus the log-likelihood after each step

 private:
  const FramedTargets* targets_;
  const Vector* weights_;
  bool intercept_;
  NoiseFit noise_;
  Vector used_trust_;
  double used_factor_ = 1;
};

}  // namespace robustelm

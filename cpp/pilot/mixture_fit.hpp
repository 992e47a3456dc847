// A robust ridge whose rows are judged by a plain mixture of noise and outliers.
#pragma once

#include "simple_errors/simple_fit.hpp"
#include "solvers/robust_ridge.hpp"

namespace robustelm {

class MixtureFit : public RobustRidge {
 public:
  // `sample_weights` are those of a Sample, and must outlive the fit.
  MixtureFit(const FramedTargets& framed, const Vector& sample_weights, bool intercept,
             Precision precision, SimpleErrors noise = {});
  std::unique_ptr<RobustRidge> clone() const override {
    return std::make_unique<MixtureFit>(*this);
  }

  // Takes the first weights from these coefficients. Otherwise the first step is least squares.
  void start_from(const Design& design, const Matrix& coef);

  const SimpleFit& noise() const { return noise_; }

 private:
  double reweigh() override;
  void weigh_by(const Residuals& residuals);

  const Vector* sample_weights_;
  SimpleFit noise_;
};

}  // namespace robustelm

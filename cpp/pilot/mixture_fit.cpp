#include "pilot/mixture_fit.hpp"

#include "data/bulk.hpp"

namespace robustelm {
namespace {

constexpr int kFirstSteps = 6;

}  // namespace

MixtureFit::MixtureFit(const FramedTargets& framed, const Vector& sample_weights, bool intercept,
                       Precision precision, SimpleErrors noise)
    : RobustRidge(intercept, kFirstSteps),
      sample_weights_(&sample_weights),
      noise_(framed, sample_weights, precision, std::move(noise)) {
  targets = framed.values;
  weights = sample_weights.cwiseProduct(framed.first_beliefs);
}

// The weights are scaled to count the sound rows.
void MixtureFit::weigh_by(const Residuals& residuals) {
  noise_.update(residuals);
  weights = sample_weights_->cwiseProduct(noise_.factors());
  weights *= std::max(sample_weights_->dot(noise_.beliefs()), 1.0) / weights.sum();
}

void MixtureFit::start_from(const Design& design, const Matrix& coef) {
  const Matrix fitted = design.fitted(coef);
  weigh_by({targets - fitted, fitted.col(0), Vector::Zero(design.rows())});
}

double MixtureFit::reweigh() {
  // Outliers that don't depend on the inputs leave least squares the right shape, but shift it.
  // A constant start would instead reject a steep target's extremes before they could be fitted.
  for (Index k = 0; noise_.factors().size() == 0 && k < targets.cols(); ++k) {
    auto column = last.left_out.values.col(k);
    column.array() -= densest_point(column, weights);
  }
  weigh_by(last.left_out);
  return -noise_.log_likelihood();
}

}  // namespace robustelm

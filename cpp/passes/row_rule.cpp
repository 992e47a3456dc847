#include "passes/row_rule.hpp"

#include "data/selection.hpp"

namespace robustelm {
namespace {

// The l1 loss gives a row that happens to lie on the fit a weight of up to a million. That row
// would hold the fit in place for many passes, and in a stream for ever.
constexpr double kMostRowWeight = 10;

}  // namespace

ResidualSummary ResidualSummary::of(const Method& method, const Matrix& targets,
                                    const Matrix& residuals, const Vector& weights,
                                    Precision precision) {
  const Vector norms = row_norms(residuals);
  const double floor = least_deviation(precision) * TargetScale::of(targets, true).unit;
  const double keep = method.keep.value_or(1);
  return {std::max(quantile(norms, weights, 0.5) / kNormalQuartile, floor),
          keep < 1 ? std::max(quantile(norms, weights, keep), floor) : kInfinity};
}

Reweighting RowRule::weigh(const Matrix& residuals, const Matrix& fitted,
                           const Vector& weights) const {
  const Vector norms = row_norms(residuals);
  const auto squared_loss = [&](const Vector& factors) {
    return Reweighting{factors, weighted_sum(factors.cwiseProduct(weights), norms.cwiseAbs2())};
  };
  switch (method.algorithm) {
    case Algorithm::ridge:
      return squared_loss(Vector::Ones(norms.size()));
    case Algorithm::suber:
      return squared_loss((norms.array() <= summary.cut).cast<double>());
    case Algorithm::automatic:
      return squared_loss(noise.factors({residuals, fitted.col(0), Vector::Zero(norms.size())}));
    case Algorithm::reselm:
      return weigh_exponentially(norms, weights, method.sigma.value());
    case Algorithm::irls: {
      const Reweighting exact = weigh_by_loss(method.loss, norms, weights, summary.deviation);
      return {exact.weights.cwiseMin(kMostRowWeight), exact.loss};
    }
    default:
      throw std::invalid_argument("this method needs all its rows in memory");
  }
}

}  // namespace robustelm

#include "simple_errors/simple_errors.hpp"

#include <cmath>

#include "data/selection.hpp"

namespace robustelm {
namespace {

// A belief this far below the greatest counts as 0, so that a wild target has no pull at all.
constexpr double kLeastBelief = 1e-8;

}  // namespace

Vector row_factors(const Vector& beliefs, const Vector& student_weights) {
  return (beliefs.array() >= kLeastBelief * beliefs.maxCoeff())
      .select(beliefs.array() * student_weights.array().sqrt().sqrt(), 0.0);
}

Vector interpolate(const Vector& values, const Vector& positions) {
  Vector result(positions.size());
  for (Index i = 0; i < result.size(); ++i) {
    const Index left = static_cast<Index>(positions[i]);
    const Index right = std::min(left + 1, values.size() - 1);
    result[i] = values[left] + (positions[i] - left) * (values[right] - values[left]);
  }
  return result;
}

Vector SimpleErrors::positions(const Vector& levels) const {
  if (!(high > low)) return Vector::Zero(levels.size());
  const auto place = [&](double level) {
    return level > low ? std::min((level - low) / (high - low), 1.0) * (scales.size() - 1) : 0;
  };
  return levels.unaryExpr(place);
}

Vector SimpleErrors::spreads(const Vector& levels, const Vector& leverages) const {
  return interpolate(scales, positions(levels)).array() * (1 + leverages.array()).sqrt();
}

Vector SimpleErrors::student_weights(const Vector& sizes, const Vector& spreads) const {
  return (1 + (sizes.array() / spreads.array()).square() / tail).inverse();
}

Vector SimpleErrors::sound_densities(const Vector& student_weights, const Vector& spreads) const {
  const double peak =
      std::tgamma((tail + 1) / 2) / std::tgamma(tail / 2) / std::sqrt(EIGEN_PI * tail);
  const Vector falls = student_weights.unaryExpr([&](double weight) {
    if (tail != 2 && tail != 6) return std::pow(weight, (tail + 1) / 2);  // many times slower
    return (tail == 2 ? weight : weight * weight * weight) * std::sqrt(weight);
  });
  return (1 - share) * peak * falls.cwiseQuotient(spreads);
}

Vector SimpleErrors::outlier_densities(const Vector& sizes) const {
  const double above = 2 * upward * share / span, below = 2 * (1 - upward) * share / span;
  return sizes.unaryExpr([&](double size) { return size > 0 ? above : below; });
}

Vector SimpleErrors::outlier_probabilities(const Residuals& residuals) const {
  const Vector sizes = residuals.sizes(), wrong = outlier_densities(sizes);
  const Vector widths = spreads(residuals.levels, residuals.leverages);
  const Vector sound = sound_densities(student_weights(sizes, widths), widths);
  return (sound.array() > 0).select(wrong.cwiseQuotient(sound + wrong), 1.0);
}

Vector SimpleErrors::factors(const Residuals& residuals) const {
  return row_factors(
      1 - outlier_probabilities(residuals).array(),
      student_weights(residuals.sizes(), spreads(residuals.levels, residuals.leverages)));
}

SimpleErrors SimpleErrors::widened(double factor) const {
  SimpleErrors model = *this;
  model.scales *= factor;
  model.deviation *= factor;
  return model;
}

SimpleErrors SimpleErrors::restored(const TargetScale& scale) const {
  SimpleErrors model = widened(scale.unit);
  model.span *= scale.unit;
  model.low = scale.centre[0] + low * scale.unit;
  model.high = scale.centre[0] + high * scale.unit;
  return model;
}

}  // namespace robustelm

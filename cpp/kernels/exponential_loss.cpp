#include "kernels/exponential_loss.hpp"

#include "kernels/simd/exponential.hpp"
#include "kernels/simd/tile.hpp"
#include "kernels/sweep.hpp"

namespace robustelm {
namespace {

using RowValues = Batch<double, kSweepRows / kLanes<double>>;

// The rows that a panel of settings takes at a time.
constexpr Index kGridRows = 64;

template <class B>
struct LossValue {
  B loss, weight;

  ROBUSTELM_INLINE LossValue(const B& squares, const B& squared_sigma, const B& reciprocal) {
    const Decay<B> decay(squares * reciprocal);
    loss = decay.lost * squared_sigma;
    weight = decay.left;
  }
};

}  // namespace

void ExponentialLoss::evaluate(double* squares, Index count, double* weights) const {
  for (Index i = 0; i < count; i += kSweepRows) {
    const LossValue<RowValues> value(RowValues::load(squares + i), squared, reciprocal);
    value.loss.store(squares + i);
    value.weight.store(weights + i);
  }
}

double ExponentialLoss::pull(Index count, Index outputs, const double* targets,
                             const double* weights, const double* fitted, double* pull) const {
  if (outputs == 1 && count == kSweepRows) {
    const RowValues residuals = RowValues::load(targets) - RowValues::load(fitted);
    const LossValue<RowValues> value(residuals * residuals, squared, reciprocal);
    (residuals * (value.weight * RowValues::load(weights))).store(pull);
    return (value.loss * RowValues::load(weights)).sum();
  }
  double squares[kSweepRows] = {}, present[kSweepRows] = {}, factors[kSweepRows];
  for (Index i = 0; i < count; ++i) {
    present[i] = weights[i];
    for (Index j = i * outputs; j < (i + 1) * outputs; ++j) {
      pull[j] = targets[j] - fitted[j];
      squares[i] += pull[j] * pull[j];
    }
  }
  const LossValue<RowValues> value(RowValues::load(squares), squared, reciprocal);
  (value.weight * RowValues::load(present)).store(factors);
  for (Index i = 0; i < count; ++i) {
    for (Index j = i * outputs; j < (i + 1) * outputs; ++j) pull[j] *= factors[i];
  }
  return (value.loss * RowValues::load(present)).sum();
}

void SettingsPanel::sweep(Rows<const double> features, Rows<const double> targets,
                          const double* weights) const {
  using Settings = Batch<double, kTileVectors>;
  constexpr Index kSettings = Settings::kSize;
  const Index outputs = targets.columns, stride = features.stride;
  double sigmas[kSettings];
  for (Index lane = 0; lane < kSettings; ++lane) sigmas[lane] = losses[lane].squared;
  const Settings squared = Settings::load(sigmas), reciprocal = 1 / squared;
  const Buffer<double> space(outputs * kGridRows * kSettings);
  const auto pull = [&](Index k, Index i) {
    return space.data() + (k * kGridRows + i) * kSettings;
  };

  Settings total = 0.0;
  for (Index begin = 0; begin < features.count; begin += kGridRows) {
    const Index rows = std::min(kGridRows, features.count - begin);
    for (Index k = 0; k < outputs; ++k) {
      for (Index i = 0; i < rows; i += kTileRows) {
        Tile<double> fitted;
        fitted.add_products(features.columns, features[begin + i], stride, 1,
                            coef + k * stride * kSettings);
        fitted.store(pull(k, i), kSettings);
      }
    }
    for (Index i = 0; i < rows; ++i) {
      const auto residuals = [&](Index k) {
        return targets[begin + i][k] - Settings::load(pull(k, i));
      };
      Settings squares = 0.0;
      for (Index k = 0; k < outputs; ++k) squares = squares + residuals(k) * residuals(k);
      const LossValue<Settings> value(squares, squared, reciprocal);
      const double weight = weights[begin + i];
      total = total + value.loss * weight;
      for (Index k = 0; k < outputs; ++k)
        (residuals(k) * (value.weight * weight)).store(pull(k, i));
    }
    for (Index k = 0; k < outputs; ++k) {
      for (Index j = 0; j < features.columns; j += kTileRows) {
        double* place = gradient + (k * stride + j) * kSettings;
        Tile<double> sums(place, kSettings);
        sums.add_products(rows, features[begin] + j, 1, stride, pull(k, 0));
        sums.store(place, kSettings);
      }
    }
  }
  total.store(totals);
}

}  // namespace robustelm

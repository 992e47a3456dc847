#include "simple_errors/simple_fit.hpp"

#include <cmath>

#include "data/bulk.hpp"
#include "data/selection.hpp"

namespace robustelm {
namespace {

constexpr int kStepsPerUpdate = 4, kUpdatesToSettle = 10;
// The cap keeps rows that are only fitted badly from being written off too.
constexpr double kFirstShare = 0.2, kMostShare = 0.43;
constexpr Index kMostScales = 4, kRowsPerScale = 40, kQuantileCount = 201;
// The imaginary rows that pull each local scale toward the common one.
constexpr double kScalePriorRows = 10;

// The first fits are too poor to show what the outliers are like.
constexpr int kUpdatesBeforeShaping = 4;
// The imaginary outliers that cover the whole range, and that favour neither side.
constexpr double kSpanPriorRows = 100, kSidePriorRows = 30, kSidePriorShare = 0.02;
constexpr double kLeastSpanShare = 0.6;
// In scales of the noise. With less, noise that fills the targets' range would pass for outliers.
constexpr double kLeastSpan = 8;

// Student's t with these degrees of freedom needs this factor on the scale to fit normal noise.
constexpr double kLightTail = 6, kLightScale = 1.2;
constexpr double kClearGain = 2, kClearGainPerRow = 0.01;

// Measured: where outliers overlap the sound rows, they are credited with some of their tail.
constexpr double kOverlapWidening = 0.6;

// Equal targets can be fitted exactly, so many of them would shrink the scale until every other row
// is rejected. The rows of the commonest value share at most this part of the others' say.
constexpr double kTiedSay = 0.4;

Vector limit_ties(const Vector& targets, const std::vector<Index>& order, Vector weights) {
  double commonest = 0, tied = 0, run = 0;
  for (std::size_t k = 0; k < order.size(); ++k) {
    run = weights[order[k]] + (k > 0 && targets[order[k]] == targets[order[k - 1]] ? run : 0);
    if (run > tied) std::tie(commonest, tied) = std::pair(targets[order[k]], run);
  }
  const double others = (targets.array() != commonest).select(weights, 0.0).sum();
  const double factor = std::min(1.0, kTiedSay * others / tied);
  if (others == 0) return weights;
  return (targets.array() == commonest).select(factor * weights, weights);
}

}  // namespace

SimpleFit::SimpleFit(const FramedTargets& targets, const Vector& weights, Precision precision,
                     SimpleErrors start)
    : weights_(weights),
      tame_(targets.tame),
      first_beliefs_(targets.first_beliefs),
      scale_weights_(weights.cwiseProduct(first_beliefs_)),
      first_output_(targets.values.col(0)),
      least_scale_(precision == Precision::float32 ? 1e-5 : 1e-8),
      one_output_(targets.values.cols() == 1),
      model_(std::move(start)) {
  Vector ranges(targets.values.cols());
  for (Index k = ranges.size() - 1; k >= 0; --k) {
    const auto is_tame = tame_.array() > 0;
    least_target_ = is_tame.select(targets.values.col(k), kInfinity).minCoeff();
    greatest_target_ = is_tame.select(targets.values.col(k), -kInfinity).maxCoeff();
    ranges[k] = greatest_target_ - least_target_;
  }
  full_span_ = ranges.maxCoeff() > 0 ? ranges.norm() : 1;
  if (one_output_) {
    target_order_ = ascending_order(first_output_);
    scale_weights_ = limit_ties(first_output_, target_order_, scale_weights_);
  }
  if (model_.scales.size() > 0) {
    updates_ = kUpdatesBeforeShaping;
  } else {
    model_.share = kFirstShare;
    model_.span = full_span_;
  }
}

void SimpleFit::update(const Residuals& residuals) {
  const Vector sizes = residuals.sizes();
  const Vector widening = (1 + residuals.leverages.array()).sqrt();
  const Vector noises = sizes.cwiseAbs().cwiseQuotient(widening);
  place_scales(residuals, noises);
  const Vector positions = model_.positions(residuals.levels);
  for (int step = 0; step < kStepsPerUpdate; ++step) {
    const Vector spreads = interpolate(model_.scales, positions).cwiseProduct(widening);
    factors_ = model_.student_weights(sizes, spreads);
    const Vector sound = model_.sound_densities(factors_, spreads);
    densities_ = sound + model_.outlier_densities(sizes);
    beliefs_ = sound.cwiseQuotient(densities_).cwiseProduct(first_beliefs_);
    update_scales(positions, noises, scale_weights_.cwiseProduct(beliefs_).cwiseProduct(factors_));
    update_outliers(residuals, sizes);
  }
  factors_ = row_factors(beliefs_, factors_);
  ++updates_;
}

SimpleFit SimpleFit::sharpened(const Residuals& residuals) const {
  if (model_.tail >= kLightTail || !one_output_) return *this;
  SimpleFit light = *this;
  light.model_.tail = kLightTail;
  light.model_.scales *= kLightScale;
  light.update(residuals);
  const double gain = light.log_likelihood() - log_likelihood();
  return gain > kClearGain + kClearGainPerRow * weights_.sum() ? light : *this;
}

// Spreads the scales over the range of the predictions, and gives them their first values.
void SimpleFit::place_scales(const Residuals& residuals, const Vector& noises) {
  const Index count = one_output_ ? std::min(kMostScales, 1 + noises.size() / kRowsPerScale) : 1;
  const double low = quantile(residuals.levels, {}, 0.02);
  const double high = quantile(residuals.levels, {}, 0.98);
  if (model_.scales.size() == 0) {
    const double scale = weighted_quantile(noises, scale_weights_, 0.4);
    model_.scales = Vector::Constant(count, std::max(scale, least_scale_));
  }
  model_.low = low;
  model_.high = high;
}

void SimpleFit::update_scales(const Vector& positions, const Vector& noises,
                              const Vector& evidence) {
  const Index count = model_.scales.size();
  Vector squares = Vector::Zero(count + 1), rows = Vector::Zero(count + 1);
  for (Index i = 0; i < noises.size(); ++i) {
    const Index left = static_cast<Index>(positions[i]);
    const double right = evidence[i] * (positions[i] - left), square = noises[i] * noises[i];
    rows[left] += evidence[i] - right;
    rows[left + 1] += right;
    squares[left] += (evidence[i] - right) * square;
    squares[left + 1] += right * square;
  }
  if (!(rows.sum() > 0)) return;
  const double common = squares.sum() / rows.sum();
  model_.scales = ((squares.head(count).array() + kScalePriorRows * common) /
                   (rows.head(count).array() + kScalePriorRows))
                      .sqrt()
                      .max(least_scale_);
}

void SimpleFit::update_outliers(const Residuals& residuals, const Vector& sizes) {
  const Vector doubts = weights_.array() * (1 - beliefs_.array());
  model_.share = std::min(kMostShare, (doubts.sum() + 0.5) / (weights_.sum() + 5));
  const double least_span = kLeastSpan * model_.scales.mean();
  model_.span = std::max(full_span_, least_span);
  if (!one_output_ || updates_ < kUpdatesBeforeShaping) return;

  // The span of the uniform distribution that has the same middle 80 % as their targets.
  const Vector near = doubts.cwiseProduct(tame_);
  const Vector ends =
      ordered_quantiles(first_output_, target_order_, near, Vector::LinSpaced(2, 0.1, 0.9));
  const double fitted =
      std::clamp((ends[1] - ends[0]) / 0.8, full_span_ * kLeastSpanShare, full_span_);
  model_.span = (near.sum() * fitted + kSpanPriorRows * full_span_) / (near.sum() + kSpanPriorRows);
  model_.span = std::max(model_.span, least_span);

  // Targets replaced at random fall above the prediction as often as there is room for. Any more
  // than that were shifted up, and any fewer, down.
  const Vector room =
      ((greatest_target_ - residuals.levels.array()) / full_span_).max(0.0).min(1.0);
  const double expected = near.dot(room);
  const double excess = (sizes.array() > 0).select(near, 0.0).sum() - expected;
  const double possible = excess > 0 ? near.sum() - expected : expected;
  model_.upward =
      0.5 + 0.5 * excess / (possible + kSidePriorRows + kSidePriorShare * weights_.sum());
}

double SimpleFit::rejected_share() const {
  return (beliefs_.array() < 0.1).select(weights_, 0.0).sum() / weights_.sum();
}

double SimpleFit::log_likelihood() const { return weights_.dot(densities_.array().log().matrix()); }

SimpleErrors SimpleFit::calibrated(const Residuals& residuals, double optimism) const {
  SimpleErrors model = model_;
  const Vector sound = weights_.cwiseProduct(factors_.cwiseSign()).cwiseProduct(beliefs_);
  const Vector spreads = model.spreads(residuals.levels, residuals.leverages);
  // A new row is one more than those seen, as in conformal prediction.
  const Vector shares = (Vector::LinSpaced(kQuantileCount, 0, 1) * (1 + 1 / sound.sum()))
                            .cwiseMin(1 - 0.5 / std::max(sound.sum(), 1.0));
  model.quantiles.resize(residuals.values.cols(), kQuantileCount);
  for (Index k = 0; k < model.quantiles.rows(); ++k) {
    const Vector scores = residuals.values.col(k).cwiseAbs().cwiseQuotient(spreads);
    model.quantiles.row(k) = ordered_quantiles(scores, ascending_order(scores), sound, shares);
  }
  // The median of several normal residuals' norm is near their deviation.
  const Vector sizes = residuals.sizes().cwiseAbs();
  const double median = weighted_quantile(sizes, sound, 0.5);
  model.deviation = std::max(median / (one_output_ ? kNormalQuartile : 1), least_scale_);
  const double overlap = sound.dot((1 - beliefs_.array()).matrix()) / sound.sum();
  model.quantiles *= 1 + kOverlapWidening * overlap;
  return model.widened(optimism);
}

JudgedResiduals judge_residuals(const Eigen::Ref<const Matrix>& y,
                                const Eigen::Ref<const Matrix>& residuals, const Vector& weights,
                                double freedom, Precision precision) {
  // The rows that the fit passes near are sound however far out they lie, so it sets the frame too.
  const Matrix fitted = y - residuals;
  TargetFrame frame = TargetFrame::of(y, weights, true);
  const Vector distances = frame.distances(y);
  const Vector norms = row_norms(residuals);
  const auto followed = norms.array() * kWildGap < distances.array();
  frame.reach = std::max(frame.reach, followed.select(distances, 0.0).maxCoeff());

  const TargetScale scale = frame.scale();
  const Residuals scaled{(residuals / scale.unit).cwiseMax(-1e6).cwiseMin(1e6),
                         scale.apply(fitted).col(0), Vector::Zero(y.rows())};
  SimpleFit heavy(frame.apply(y), weights / weights.mean(), precision);
  for (int update = 0; update < kUpdatesToSettle; ++update) heavy.update(scaled);
  const SimpleFit noise = heavy.sharpened(scaled);
  const double leverage = std::min(freedom / (weights.size() * (1 - noise.model().share)), 0.9);
  return {noise.calibrated(scaled, 1 / std::sqrt(1 - leverage)).restored(scale), noise.beliefs()};
}

}  // namespace robustelm

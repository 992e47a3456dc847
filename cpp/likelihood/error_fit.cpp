#include "likelihood/error_fit.hpp"

#include <cmath>

#include "data/bulk.hpp"
#include "kernels/selection.hpp"

namespace robustelm {
namespace {

constexpr double kSuspiciousErrors = 0.25, kLeastBelievedShare = 0.3;
// Imaginary rows of a kind that hasn't been seen.
constexpr double kUnseenWild = 0.3, kUnseenKind = 0.2, kSoundPriorRows = 5;
// In spreads of the noise. Errors that reach less far can't be told from its tail.
constexpr double kLeastStray = 8, kLeastShift = 5;
// Nor can those far smaller than the range of the targets be told from a flaw in the fit.
constexpr double kLeastShiftShare = 0.25;
// A left-out prediction moves against its own target, so closer knots would give that away.
constexpr double kLeastKnotGap = 0.1;
constexpr double kTailRows = 4;
constexpr double kMostlyOff = 0.9;
constexpr double kMissedShare = 0.38, kWellExplained = 0.02;
constexpr Index kRowsPerCopyBin = 40, kMostCopyBins = 128;

double quantile_by(const Array& values, const Array& weights, double share) {
  return quantile(values, weights.max(1e-12), share);
}

// The uniform law with the mean and the variance of these values, less `noise`.
Range matching_range(const Array& values, const Array& weights, double noise) {
  const double mean = weighted_mean(values, weights);
  const double variance = weighted_mean((values - mean).square(), weights) - noise * noise;
  const double half = std::sqrt(3 * std::max(variance, noise * noise / 3));
  return {mean - half, mean + half};
}

Range bulk_range(const Array& values, const Array& weights) {
  const auto counted = weights > 0.5 * weights.maxCoeff();
  return {counted.select(values, kInfinity).minCoeff(),
          counted.select(values, -kInfinity).maxCoeff()};
}

}  // namespace

ErrorFit::ErrorFit(ErrorModel model, Forecast forecast, Array y, Array weights, Array plausible)
    : model_(std::move(model)),
      forecast_(std::move(forecast)),
      y_(std::move(y)),
      values_(model_.scaled(y_)),
      weights_(std::move(weights)),
      plausible_(std::move(plausible)),
      off_grid_(model_.grid.off(y_)) {
  if (model_.knots.size() == 0) return;
  outlook_ = model_.outlook(forecast_);
  judge();
}

Array ErrorFit::law_weights() const {
  if (total_.size() == 0) return without_atoms(weights_ * beliefs_);
  const Array shares = (densities_.sound - densities_.missed) / total_;
  if (model_.error_share() < kSuspiciousErrors) return without_atoms(weights_ * shares);
  // Errors are as common at one level as at another. Where most rows are rejected, the law has lost
  // them, and all of them count until it has found them again.
  const Places& places = outlook_.places;
  const Array believed = places.collect(weights_ * beliefs_) / (places.collect(weights_) + 1e-9);
  const Array least = places.interpolate((1 - believed / kLeastBelievedShare).max(0.0));
  return without_atoms(weights_ * shares.max(least * plausible_));
}

Array ErrorFit::without_atoms(Array weights) const {
  for (const Atom& atom : model_.atoms) {
    if (!model_.law->is_discrete()) weights = (y_ == atom.value).select(0.0, weights);
  }
  return weights;
}

double ErrorFit::usual_noise() const {
  const double noise =
      weighted_mean(model_.plain_spreads(outlook_, true), weights_ * beliefs_ + 1e-9);
  // Errors that the grid gives away needn't stand out from the noise as well.
  const bool marked = model_.grid.wrong_off > kMostlyOff && model_.grid.sound_off < 1 - kMostlyOff;
  return std::max(noise, model_.atom_width) / (marked ? 3 : 1);
}

void ErrorFit::place_knots(Index count) {
  const int power = model_.law->power();
  const Vector levels = root_of(model_.scaled(forecast_.mean), power);
  const double noise =
      quantile_by((root_of(values_, power) - levels.array()).abs(), weights_ * beliefs_, 0.7);
  const Vector shares = Vector::LinSpaced(count, 0.01, 0.99);
  Array& knots = model_.knots =
      ordered_quantiles(levels, ascending_order(levels), weights_, shares);
  for (Index k = 1; k < count; ++k) {
    const double least = std::max(kLeastKnotGap * noise, 1e-9 * (1 + std::abs(knots[k - 1])));
    knots[k] = std::max(knots[k], knots[k - 1] + least);
  }
}

void ErrorFit::start(const Array& beliefs, Index knots) {
  // A little of every plausible row, in case the fit before has disbelieved all but an atom.
  beliefs_ = beliefs.max(0.02) * plausible_;
  total_.resize(0);
  learn_grid();
  place_knots(knots);
  Outlook bare{
      model_.scaled(forecast_.mean), forecast_.widening, forecast_.exposure, {}, {}, {}, {}, {}};
  if (bare.exposure.size() == 0) bare.exposure = Array::Constant(y_.size(), model_.usual_exposure);
  bare.level = root_of(bare.mean, model_.law->power());
  bare.places = Places(model_.knots, bare.level);
  model_.law = model_.law->started(bare, values_, law_weights());
  outlook_ = model_.outlook(forecast_);

  const Range all = bulk_range(values_, plausible_);
  const double noise = all.high > all.low ? usual_noise() : 1;
  const double span = model_.wild_span = std::max(all.high - all.low, kLeastStray * noise);
  model_.stray = {(all.low + all.high - span) / 2, (all.low + all.high + span) / 2};
  const Range errors = bulk_range(values_ - model_.usual_sound(outlook_), plausible_);
  model_.raised = {0, std::max(errors.high, kLeastShift * noise)};
  model_.lowered = {0, std::max(-errors.low, kLeastShift * noise)};
  for (Atom& atom : model_.atoms) beliefs_ = (y_ == atom.value).select(1.0, beliefs_);
  const double doubted = std::clamp(1 - weighted_mean(beliefs_, weights_), 0.01, 0.35);
  // Errors that are all on one side start as such.
  const Array sides = (values_ > outlook_.mean).cast<double>();
  const double upward =
      std::clamp(weighted_mean(sides, weights_ * (1 - beliefs_) + 1e-3), 0.0, 1.0);
  const double one_sided = std::max(std::abs(2 * upward - 1) - 0.2, 0.0);
  model_.shares.setZero().head(kCopied) = doubted * (1 - one_sided) / 4;
  model_.shares[upward > 0.5 ? kRaised : kLowered] += doubted * one_sided;
  learn_atoms();
  learn_copies();
  judge();
}

void ErrorFit::follow(const Array& beliefs) {
  const Array weights = without_atoms(weights_ * beliefs);
  for (int step = 0; step < 2; ++step) {
    model_.law = model_.law->stepped(outlook_, values_, weights);
    model_.law->describe(outlook_);
  }
  judge();
}

void ErrorFit::judge(bool every_kind) {
  densities_ = model_.densities(outlook_, y_, every_kind);
  densities_.sound *= plausible_;
  densities_.missed *= plausible_;
  total_ = densities_.total(model_.shares);
  beliefs_ = densities_.sound / total_;
}

double ErrorFit::clarity() const { return weighted_mean(1 - beliefs_, weights_ * (1 - beliefs_)); }

double ErrorFit::log_likelihood() const {
  return weighted_mean(total_.log(), weights_) - std::log(model_.unit);
}

Array ErrorFit::doubts(Index kind) const {
  return weights_ * model_.shares[kind] * densities_.kinds.col(kind) / total_;
}

void ErrorFit::learn_shares() {
  Array& shares = model_.shares;
  const double rows = weights_.sum() + kSoundPriorRows;
  shares *= (densities_.kinds.matrix().transpose() * (weights_ / total_).matrix()).array() / rows;
  // The last few rows of a long tail would make up a kind of their own, and be lost from the total.
  if (model_.law->power() == 4)
    shares.head(kRaised) = (shares.head(kRaised) - kTailRows / rows).max(0.0);
  shares[kWild] += kUnseenWild / rows;
  shares[kStray] += kUnseenWild / rows;
  cap_shares();
}

void ErrorFit::learn_ranges() {
  const Array sound = weights_ * beliefs_;
  const double noise = usual_noise();
  constexpr double kLeastRows = 10;
  if (const Array strays = doubts(kStray); strays.sum() > kLeastRows) {
    // It covers the predictions at least, and leaves the noise no room to hide in.
    const Range matching = matching_range(values_, strays, 0),
                usual = matching_range(outlook_.mean, sound, 0);
    const double low = std::min(matching.low, std::max(usual.low, outlook_.mean.minCoeff()));
    const double high = std::max(matching.high, std::min(usual.high, outlook_.mean.maxCoeff()));
    const double lack = std::max(kLeastStray * noise - (high - low), 0.0) / 2;
    model_.stray = {low - lack, high + lack};
  }
  for (const auto& [kind, range, sign] :
       {std::tuple(kRaised, &model_.raised, 1.0), {kLowered, &model_.lowered, -1.0}}) {
    if (const Array shifted = doubts(kind); shifted.sum() > kLeastRows) {
      const Range matching =
          matching_range(sign * (values_ - model_.usual_sound(outlook_)), shifted, noise);
      const double least = std::max(kLeastShift * noise,
                                    kLeastShiftShare * (model_.copied.high - model_.copied.low));
      *range = {std::max(matching.low, 0.0), std::max(matching.high, least)};
    }
  }
}

// A placeholder is as common where the law can't reach it as anywhere, which gives its share.
void ErrorFit::learn_atoms() {
  double placeholders = 0;
  const Array counted = weights_ * beliefs_;
  for (Atom& atom : model_.atoms) {
    const Array has_it = (y_ == atom.value).cast<double>();
    atom.placeholder = 0;
    if (atom.doubted) {
      // The further half of the far rows: a sound atom grows rarer with the distance.
      const Array nearness = model_.nearness(outlook_, atom);
      const Array distances =
          (outlook_.mean - model_.scaled(Array::Constant(1, atom.value))[0]).abs();
      const Array far =
          (distances >= quantile(distances, {}, 0.5)).select(weights_ * (1 - nearness), 0.0);
      atom.placeholder =
          std::min((far * has_it).sum() / (far.sum() + 1), kMostPlaceholders - placeholders);
      placeholders += atom.placeholder;
    }
    const Array rows = outlook_.places.collect(has_it * weights_ + (1 - has_it) * counted);
    const double wrong = atom.placeholder / (1 - model_.shares.sum());
    const Array found = outlook_.places.collect(has_it * weights_);
    // Chance alone puts some levels above the placeholder's share.
    const Array sound = (found - wrong * rows - 2 * (wrong * rows).sqrt()).max(0.0);
    const double usual = sound.sum() / (rows.sum() + 1e-9);
    atom.rates = ((sound + usual) / ((1 - wrong) * rows + 1)).min(1.0) * !model_.law->is_discrete();
  }
}

// A histogram of the sound targets. Its bins hold whole steps of a grid.
void ErrorFit::learn_copies() {
  const Array sound = weights_ * beliefs_;
  const Range range = bulk_range(values_, beliefs_ + 1e-9 * plausible_);
  const double step = model_.atom_width;
  const Index most = std::clamp<Index>(y_.size() / kRowsPerCopyBin, 1, kMostCopyBins);
  const double width = step * std::ceil(((range.high - range.low) / step + 1) / most);
  const Index bins =
      std::min(static_cast<Index>((range.high - range.low + step / 2) / width) + 1, most);
  model_.copied = {range.low - step / 2, range.low - step / 2 + bins * width};
  model_.copied_densities = Array::Zero(bins);
  for (Index i = 0; i < y_.size(); ++i) {
    const double bin = (values_[i] - model_.copied.low) / width;
    if (bin >= 0 && bin < bins) model_.copied_densities[static_cast<Index>(bin)] += sound[i];
  }
  model_.copied_densities /= (sound.sum() + 1e-9) * width;

  // A model that leaves much unexplained can be expected to miss some rows altogether.
  const double noise = weighted_mean(outlook_.below * outlook_.above, sound);
  const auto variance = [&](const Array& values) {
    return weighted_mean((values - weighted_mean(values, sound)).square(), sound);
  };
  const double unexplained = noise / (noise + variance(outlook_.level) + 1e-300);
  model_.missed_share = kMissedShare * unexplained * unexplained / (unexplained + kWellExplained);
}

void ErrorFit::learn_grid() {
  if (model_.grid.step == 0) return;
  // Until errors show otherwise, they are taken to be off the grid as often as all targets are.
  const double usual = std::clamp(weighted_mean(off_grid_, weights_), 1e-4, 0.99);
  const auto share_off = [&](const Array& rows) {
    return ((rows * off_grid_).sum() + usual) / (rows.sum() + 1);
  };
  model_.grid.sound_off = share_off(weights_ * beliefs_);
  const Array loose = total_.size() == 0
                          ? Array(weights_ * (1 - beliefs_))
                          : doubts(kWild) + doubts(kStray) + doubts(kRaised) + doubts(kLowered);
  model_.grid.wrong_off = share_off(loose);
}

void ErrorFit::doubt(Index atom) {
  model_.atoms[atom].doubted = true;
  learn_atoms();
  cap_shares();
  judge();
}

void ErrorFit::cap_shares() {
  model_.shares *= std::min(1.0, 1 + (kMostErrors - model_.error_share()) / model_.shares.sum());
}

void ErrorFit::step() {
  model_.law = model_.law->stepped(outlook_, values_, law_weights());
  learn_grid();
  learn_ranges();
  learn_shares();
  model_.law->describe(outlook_);
  learn_atoms();
  cap_shares();
  judge();
}

void ErrorFit::revise(int steps) {
  try_laws();
  try_kinds();
  for (int count = 0; count < steps; ++count) step();
}

ErrorModel ErrorFit::calibrated(double optimism) const {
  ErrorModel model = model_;
  // Rounding would leave wild rows a sliver of weight, and with it the outermost quantiles.
  const Array weights = (beliefs_ > 1e-3).select(without_atoms(weights_ * beliefs_), 0.0);
  model.law = model.law->calibrated(outlook_, values_, weights, optimism);
  // The median size of a normal error is 0.6745 deviations.
  const double median = quantile_by((values_ - outlook_.mean).abs(), weights_ * beliefs_, 0.5);
  model.deviation =
      std::min(optimism * model.unit * std::max(median / 0.6745, 1e-10), State::kLargest);
  const double unseen = std::min(kUnseenKind / (weights_.sum() + 5), 1e-3);
  model.shares.tail(kErrorKinds - kFlipped) = model.shares.tail(kErrorKinds - kFlipped).max(unseen);
  for (Atom& atom : model.atoms) {  // a rare one may be in none of these rows
    if (atom.doubted) atom.placeholder = std::max(atom.placeholder, unseen);
    if (atom.rates.isZero(0) && !model.law->is_discrete() && (y_ != atom.value).all())
      atom.rates = 10 * unseen;
  }
  return model;
}

}  // namespace robustelm

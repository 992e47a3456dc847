#include "likelihood/error_fit.hpp"

#include <cmath>

#include "data/bulk.hpp"
#include "data/selection.hpp"
#include "likelihood/ties.hpp"

namespace robustelm {
namespace {

constexpr double kSuspiciousErrors = 0.25, kLeastBelievedShare = 0.3;
// Imaginary wild rows, where none has been seen. The last row of a long tail looks like one.
constexpr double kUnseenWild = 0.3, kUnseenBesideTail = 0.03, kSoundPriorRows = 5;
// In spreads of the noise. Errors that reach less far can't be told from its tail.
constexpr double kLeastStray = 8, kLeastShift = 5;
// Nor can those far smaller than the range of the targets be told from a flaw in the fit.
constexpr double kLeastShiftShare = 0.25;
// A left-out prediction moves against its own target, so closer knots would give that away.
constexpr double kLeastKnotGap = 0.1;
constexpr double kTailRows = 4;
// Errors may be this many times as common overall as at the level that has fewest.
constexpr double kUnevenErrors = 1.5;
constexpr double kMostlyOff = 0.9, kClearlyRejected = 0.1;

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

}  // namespace

ErrorFit::ErrorFit(ErrorModel model, Forecast forecast, Array y, Array weights, Array plausible,
                   Array vouched)
    : model_(std::move(model)),
      forecast_(std::move(forecast)),
      y_(std::move(y)),
      values_(model_.scaled(y_)),
      weights_(std::move(weights)),
      plausible_(std::move(plausible)),
      vouched_(std::move(vouched)),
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

  const Range all = Range::holding(values_, plausible_);
  const double noise = all.high > all.low ? usual_noise() : 1;
  const double span = std::max(all.high - all.low, kLeastStray * noise);
  model_.wild = model_.stray = {(all.low + all.high - span) / 2, (all.low + all.high + span) / 2};
  const Range errors = Range::holding(values_ - model_.usual_sound(outlook_), plausible_);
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
  model_.far_share = 0.5;
  learn_atoms();
  learn_copies();
  learn_missed();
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
  if (vouched_.size() > 0) densities_.kinds.colwise() *= (1 - vouched_).max(1e-9);
  total_ = densities_.total(model_.shares);
  beliefs_ = densities_.sound / total_;
}

double ErrorFit::clarity() const { return weighted_mean(1 - beliefs_, weights_ * (1 - beliefs_)); }

double ErrorFit::rejected_share() const {
  const auto rejected = densities_.sound - densities_.missed < kClearlyRejected * total_;
  return weighted_mean(rejected.cast<double>(), weights_);
}

double ErrorFit::log_likelihood() const {
  return weighted_mean(total_.log(), weights_) - std::log(model_.unit);
}

Array ErrorFit::doubts(Index kind) const {
  return weights_ * model_.shares[kind] * densities_.kinds.col(kind) / total_;
}

void ErrorFit::learn_shares() {
  Array& shares = model_.shares;
  const double rows = weights_.sum() + kSoundPriorRows;
  const Array wild = doubts(kWild);
  const double far = (wild * model_.are_far(values_)).sum();
  model_.far_share =
      std::clamp((far + kUnseenWild) / (wild.sum() + 2 * kUnseenWild), 1e-9, 1 - 1e-9);
  shares *= (densities_.kinds.matrix().transpose() * (weights_ / total_).matrix()).array() / rows;
  if (clarity() < kSureClarity) limit_to_cleanest_level();
  // The last few rows of a long tail would make up a kind of their own, and be lost from the total.
  if (is_skewed()) shares.head(kLowered) = (shares.head(kLowered) - kTailRows / rows).max(0.0);
  shares.head(kRaised) += (is_skewed() ? kUnseenBesideTail : kUnseenWild) / rows;
  cap_shares();
}

// Errors are as common at one level as at another. Unclear ones that some level plainly lacks are
// the noise of the other levels, which the law fits badly.
void ErrorFit::limit_to_cleanest_level() {
  const Array wrong = outlook_.places.collect(weights_ * (1 - beliefs_));
  const Array most =
      kUnevenErrors * (wrong + 3 * wrong.sqrt() + 3) / (outlook_.places.collect(weights_) + 1e-9);
  model_.shares.head(kCopied) *= std::min(1.0, most.minCoeff() / model_.shares.head(kCopied).sum());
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
      const double least =
          std::max(kLeastShift * noise, kLeastShiftShare * model_.copied.range.length());
      // Only `try_gap` may open a gap.
      *range = {range->low > 0 ? std::max(matching.low, 0.0) : 0, std::max(matching.high, least)};
    }
  }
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
  // The clear errors count most, or rows that the law only fits badly would pass for more of them.
  // Some values land on the grid by chance.
  model_.grid.wrong_off = std::min(share_off(loose * (1 - beliefs_)), 1 - 2 * kGridTolerance);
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
  try_gap(kRaised);
  try_gap(kLowered);
  for (int count = 0; count < steps; ++count) step();
}

}  // namespace robustelm

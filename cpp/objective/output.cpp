#include "objective/output.hpp"

namespace robustelm {
namespace {

using errors::sum_of;
using errors::Values;

// A residual pulls at most this many times as hard as the largest among this share of the rows.
constexpr double kFurthestPull = 2, kBulkShare = 0.995;
// Predictions may fall short of the targets' total by this share before they are shifted.
constexpr double kToleratedLack = 0.01;
// An atom is a floor or a cap if this few sound targets, beside its own, lie beyond it.
constexpr double kMostBeyondBound = 0.01;
// Times the greatest target that may be sound.
constexpr double kFurthestPrediction = 1.1;
// Targets rest on 0 if this share of the predictions are within this many usual misses of it.
constexpr double kLeastRestingShare = 0.01, kRestingMisses = 3;
// Whole numbers are called counts if most are below this.
constexpr double kLargeCount = 100;
// Fisher's information on the logarithm of the noise, and the most that one row may say of it.
constexpr double kSpreadInformation = 1.4;
TUNE(kMostSpreadScore, 4);
TUNE(kFewDoubted, 0.05);
// Extremes are at least this many rows, at most this share of them, and add this to the total.
constexpr double kLeastExtremes = 8, kMostExtremeShare = 0.03, kLeastShareOfTotal = 0.05;

double plain_quantile(Values values, double share) {
  const auto place = values.begin() + std::lround(share * (values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace

Output::Output(const TrainingRows& rows, const FitOptions& request,
               const std::vector<Index>& judged, Index column, Link link)
    : link(link),
      y(rows.count()),
      log_spreads(rows.count()),
      rows_(rows),
      request_(request),
      judged_(judged),
      column_(column),
      family_(request.hidden ? request.family.value_or(kReal) : kReal),
      verified_(rows.verified.begin(), rows.verified.end()),
      beliefs_(rows.count(), 1) {
  for (Index i = 0; i < count(); ++i) y[i] = rows.targets(i, column);
  if (family_ == kCount) {
    const double factor = rows.sample.weight_factor;
    exposure_per_weight_ =
        exposure_per_weight(rows.targets.col(column), rows.weights / factor) / factor;
  }
}

void Output::take(const Objective& objective) {
  scores_ = objective.scores.data() + column_ * count();
  leverages_ = objective.leverages.data();
}

Outlook Output::outlook(Index row) const {
  return {link.mean(scores_[row] + shift_),
          std::exp(log_spreads[row]) * std::sqrt(1 + leverages_[row]),
          exposure_per_weight_ * rows_.weights[row]};
}

Outlooks Output::outlooks(const std::vector<Index>& rows) const {
  Outlooks all;
  for (const Index row : rows) all.push_back(outlook(row));
  return all;
}

errors::Targets Output::targets(const std::vector<Index>& rows) const {
  errors::Targets taken;
  for (const Index row : rows) {
    taken.y.push_back(y[row]);
    // An exposure is already in a rate's law, so it doesn't weigh the row as well.
    taken.counts.push_back(exposure_per_weight_ > 0 ? 1 : rows_.weights[row]);
    if (!verified_.empty()) taken.verified.push_back(verified_[row]);
    taken.plausible.push_back(beliefs_[row] > 0);
  }
  taken.counts = errors::counts_of(std::move(taken.counts));
  return taken;
}

void Output::start(const Values& plausible) {
  beliefs_ = plausible;
  const errors::Targets judged = targets(judged_);
  errors::Mixture blank;
  blank.axis = errors::Axis::of(judged.y, judged.counts);
  blank.exposure = exposure_per_weight_ * rows_.weights.mean();
  blank.expected_share = request_.error_share.value_or(-1);
  if (family_ != kReal && blank.expected_share != 0) blank.least = 0;
  fit_ = errors::Fit::best_of_starts(blank, judged, outlooks(judged_));
}

void Output::refit(int steps, bool challenge) {
  const Outlooks judged = outlooks(judged_);
  fit_->see(judged);
  fit_->climb(steps);
  if (challenge) fit_->challenge(judged);
}

void Output::believe() {
  const errors::Scales scales(fit_->mixture());
  for_each_judged(rows_.runtime, count(), [&](Index i) {
    const double belief = is_verified(i) ? 1 : 1 - scales.rough_doubt(outlook(i), y[i]);
    beliefs_[i] = belief < errors::kLeastBelief ? 0 : belief;
  });
  if (*std::max_element(beliefs_.begin(), beliefs_.end()) < 0.01)
    beliefs_.assign(count(), 1);  // a fit needs some rows
}

void Output::bound_link() {
  if (!request_.hidden || !request_.intercept) return;
  const errors::Mixture& mixture = fit_->mixture();
  const auto share = [&](auto is_counted) {
    double counted = 0, all = 1e-300;
    for (const Index i : judged_)
      all += sound_weight(i), counted += is_counted(i) ? sound_weight(i) : 0;
    return counted / all;
  };
  link.low = -kInfinity, link.high = kInfinity;
  for (const double atom : mixture.axis.atoms) {
    const double own = share([&](Index i) { return y[i] == atom; });
    if (own < kMostBeyondBound || own > 1 - kMostBeyondBound) continue;
    if (share([&](Index i) { return y[i] < atom; }) < kMostBeyondBound * own) link.low = atom;
    if (share([&](Index i) { return y[i] > atom; }) < kMostBeyondBound * own) link.high = atom;
  }
  if (!request_.family) {
    const bool rests = share([&](Index i) { return y[i] < 0; }) < 1e-3 &&
                       share([&](Index i) {
                         return outlook(i).mean < kRestingMisses * mixture.axis.unit *
                                                      mixture.usual_miss(mixture.row(outlook(i)));
                       }) > kLeastRestingShare;
    const bool counts = share([&](Index i) { return y[i] != std::round(y[i]); }) < 0.02 &&
                        share([&](Index i) { return y[i] > kLargeCount; }) < 0.5 &&
                        mixture.axis.step * mixture.axis.unit < 1.5;
    family_ = !rests && link.power == 1 ? kReal : counts ? kCount : kPositive;
  }
  if (family_ != kReal) link.low = std::max(link.low, 0.0);
  // A power would turn a modest extrapolation of the score into a wild prediction.
  if (link.power > 1) {
    double greatest = 0;
    for (Index i = 0; i < count(); ++i) {
      // Where there is next to no noise, a sound row may be doubted though it is predicted closely.
      if (y[i] > greatest && (beliefs_[i] > 0.1 || y[i] < kFurthestPrediction * outlook(i).mean))
        greatest = y[i];
    }
    link.high = std::min(link.high, kFurthestPrediction * greatest);
  }
  if (!(link.low < link.high)) link.high = kInfinity;
}

// A few sound rows far beyond all the others would cost the fit more in noise than they take off
// its bias, which `balance` mends.
WorkingRows Output::working() const {
  WorkingRows rows{Array(count()), Array(count())};
  double weighed = 0, sound = 0;
  for (Index i = 0; i < count(); ++i) {
    std::tie(rows.residuals[i], rows.weights[i]) = linearise(link, y[i], scores_[i], beliefs_[i]);
    weighed += rows_.weights[i] * rows.weights[i], sound += sound_weight(i);
  }
  rows.row_weight = weighed / sound;
  Values scores, sizes;
  for (const Index i : judged_)
    scores.push_back(scores_[i]), sizes.push_back(std::abs(rows.residuals[i]));
  const double signal = plain_quantile(scores, 0.9) - plain_quantile(scores, 0.1);
  const double reach = std::max(kFurthestPull * plain_quantile(sizes, kBulkShare), signal / 4);
  for (double& residual : rows.residuals)
    residual = reach > 0 ? std::clamp(residual, -reach, reach) : residual;
  return rows;
}

void Output::spread_rows(double* targets, double* weights) const {
  const errors::Mixture& mixture = fit_->mixture();
  const errors::Scales scales(mixture);
  // A few doubted rows may only be noisier than was thought, so they have a say too.
  const double doubted_say = 1 / (1 + errors::square(rejected_share() / kFewDoubted));
  for_each_judged(rows_.runtime, count(), [&](Index i) {
    const errors::Row row = mixture.row(outlook(i), y[i]);
    const errors::Interval cell = mixture.interval<true>(row);
    const errors::Scales::Weighing found = scales.weigh(row, cell.mass);
    const double say = found.amount + (row.atom < 0 ? doubted_say * found.doubt : 0);
    const double score =
        cell.mass > 1e-100 ? std::min(cell.by_log_scale, kMostSpreadScore) : kMostSpreadScore;
    weights[i] = say * (exposure_per_weight_ > 0 ? 1 : rows_.weights[i]);
    targets[i] = log_spreads[i] + score / kSpreadInformation;
  });
  const double mean = std::inner_product(weights, weights + count(), targets, 0.0) /
                      std::accumulate(weights, weights + count(), 1e-9);
  for (Index i = 0; i < count(); ++i) targets[i] -= mean;
}

Values Output::rejected_extremes() const {
  if (family_ == kReal || rejected_share() > kMostExtremeShare) return {};
  Values extremes(count());
  double lost = 0, total = 0;
  for (Index i = 0; i < count(); ++i) {
    const double mean = link.mean(scores_[i]);
    extremes[i] = beliefs_[i] < 0.5 && y[i] > mean && fit_->mixture().axis.atom_at(y[i]) < 0;
    lost += extremes[i] ? rows_.weights[i] * y[i] : 0, total += rows_.weights[i] * mean;
  }
  return lost > kLeastShareOfTotal * total && sum_of(extremes) >= kLeastExtremes ? extremes
                                                                                 : Values();
}

void Output::admit(const Values& rows) {
  verified_.resize(count());
  Values plausible(count());
  for (Index i = 0; i < count(); ++i) {
    verified_[i] = std::max(verified_[i], rows[i]);
    plausible[i] = beliefs_[i] > 0 || rows[i] > 0;
  }
  start(plausible);
}

double Output::rejected_share() const {
  double rejected = 0;
  for (Index i = 0; i < count(); ++i) rejected += beliefs_[i] < 0.1 ? rows_.weights[i] : 0;
  return rejected / rows_.weights.sum();
}

double Output::balance() {
  double observed = 0, predicted = 0, total = 0;
  for (Index i = 0; i < count(); ++i) total += sound_weight(i);
  for (Index i = 0; i < count(); ++i) {
    if (beliefs_[i] == 0) continue;
    observed += sound_weight(i) / total * y[i];
    predicted += sound_weight(i) / total * link.mean(scores_[i]);
  }
  if (link.power > 1) {
    if (observed / predicted > 0) link.unit *= std::clamp(observed / predicted, 0.5, 2.0);
  } else if (link.low == 0 && std::abs(observed - predicted) > kToleratedLack * observed) {
    shift_ = observed - predicted;
  }
  return shift_;
}

errors::Model Output::conclude(const std::vector<Index>& rows, double optimism) const {
  errors::Model model = errors::Model::of(fit_->mixture(), targets(rows), outlooks(rows), optimism);
  model.family = family_;
  model.low = link.low;
  const Values& atoms = model.mixture.axis.atoms;
  if (std::find(atoms.begin(), atoms.end(), link.high) != atoms.end()) model.high = link.high;
  return model;
}

}  // namespace robustelm

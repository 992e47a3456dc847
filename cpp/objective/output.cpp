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
TUNE(kDoubtedSay, 0);
TUNE(kFewPulling, 0.01);
TUNE(kPullReach, 0.5);
constexpr double kFlopsToLinearise = 200;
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
      rows_(rows),
      request_(request),
      judged_(judged),
      column_(column),
      family_(request.hidden ? request.family.value_or(kReal) : kReal),
      verified_(rows.verified.begin(), rows.verified.end()),
      beliefs_(rows.count(), 1),
      spreads_(rows.count(), 1) {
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

Forecast Output::forecast(Index row) const {
  return {link.mean(scores_[row] + shift_), spreads_[row] * std::sqrt(1 + leverages_[row]),
          exposure_per_weight_ * rows_.weights[row]};
}

Forecasts Output::forecasts(const std::vector<Index>& rows) const {
  Forecasts all;
  for (const Index row : rows) all.push_back(forecast(row));
  return all;
}

errors::Targets Output::targets(const std::vector<Index>& rows) const {
  errors::Targets taken;
  for (const Index row : rows) {
    taken.y.push_back(y[row]);
    // An exposure is already in a rate's law, so it doesn't weigh the row as well.
    taken.counts.push_back(exposure_per_weight_ > 0 ? 1 : rows_.weights[row]);
    if (!verified_.empty()) taken.verified.push_back(verified_[row]);
    taken.tame.push_back(beliefs_[row] > 0);
  }
  taken.counts = errors::counts_of(std::move(taken.counts));
  return taken;
}

void Output::start(const Values& tame) {
  beliefs_ = tame;
  const errors::Targets judged = targets(judged_);
  errors::Mixture blank;
  blank.axis = errors::Axis::of(judged.y, judged.counts);
  blank.exposure = exposure_per_weight_ * rows_.weights.mean();
  blank.expected_share = request_.error_share.value_or(-1);
  if (family_ != kReal && blank.expected_share != 0) blank.least = 0;
  fit_ = errors::Fit::best_of_starts(rows_.runtime, blank, judged, forecasts(judged_));
}

void Output::refit(int steps, bool challenge) {
  const Forecasts judged = forecasts(judged_);
  fit_->see(judged);
  fit_->climb(steps);
  if (challenge) fit_->challenge(judged);
}

void Output::believe() {
  const errors::Scales scales(fit_->mixture());
  enum { kAll, kRejected, kKept, kSums };
  const Values sums = sum_parts(
      rows_.runtime, count(), kFlopsToJudge, kSums, [&](Index begin, Index end, double* sum) {
        for (Index i = begin; i < end; ++i) {
          const double belief = is_verified(i) ? 1 : 1 - scales.rough_doubt(forecast(i), y[i]);
          beliefs_[i] = belief < errors::kLeastBelief ? 0 : belief;
          sum[kAll] += rows_.weights[i], sum[kRejected] += belief < 0.1 ? rows_.weights[i] : 0;
          sum[kKept] += belief >= 0.01;
        }
      });
  rejected_share_ = sums[kRejected] / sums[kAll];
  if (sums[kKept] == 0) beliefs_.assign(count(), 1), rejected_share_ = 0;  // a fit needs some rows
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
    const bool rests =
        share([&](Index i) { return y[i] < 0; }) < 1e-3 &&
        share([&](Index i) {
          const Forecast row = forecast(i);
          return row.mean < kRestingMisses * mixture.axis.unit * mixture.usual_miss(row);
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
      if (y[i] > greatest && (beliefs_[i] > 0.1 || y[i] < kFurthestPrediction * forecast(i).mean))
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
  Values scores, sizes;
  for (const Index i : judged_) {
    scores.push_back(scores_[i]);
    sizes.push_back(std::abs(linearise(link, y[i], scores_[i], beliefs_[i]).first));
  }
  const double signal = plain_quantile(scores, 0.9) - plain_quantile(scores, 0.1);
  const double reach = std::max(kFurthestPull * plain_quantile(sizes, kBulkShare), signal / 4);
  const double say = kDoubtedSay / (1 + errors::square(rejected_share_ / kFewPulling));
  const Values sums = sum_parts(
      rows_.runtime, count(), kFlopsToLinearise, 2, [&](Index begin, Index end, double* sum) {
        for (Index i = begin; i < end; ++i) {
          double belief = beliefs_[i];
          if (belief < say) {
            const double miss =
                (score_of(link, y[i]) - scores_[i]) / (kPullReach * signal + 1e-300);
            belief = std::max(belief, say * (1 - errors::ramp(std::abs(miss), 0.5, 1)));
          }
          const auto [residual, weight] = linearise(link, y[i], scores_[i], belief);
          rows.residuals[i] = reach > 0 ? std::clamp(residual, -reach, reach) : residual;
          rows.weights[i] = weight;
          sum[0] += rows_.weights[i] * weight, sum[1] += sound_weight(i);
        }
      });
  rows.row_weight = sums[0] / sums[1];
  return rows;
}

void Output::spread_rows(double* targets, double* weights) const {
  const errors::Mixture& mixture = fit_->mixture();
  const errors::Scales scales(mixture);
  // A few doubted rows may only be noisier than was thought, so they have a say too.
  const double doubted_say = 1 / (1 + errors::square(rejected_share() / kFewDoubted));
  for_each_row(rows_.runtime, count(), kFlopsToJudge, [&](Index i) {
    const errors::Row row = mixture.row(forecast(i), y[i]);
    const errors::Interval cell = mixture.interval<true>(row);
    const errors::Scales::Weighing found = scales.weigh(row, cell.mass);
    const double say = found.amount + (row.atom < 0 ? doubted_say * found.doubt : 0);
    const double score =
        cell.mass > 1e-100 ? std::min(cell.by_log_scale, kMostSpreadScore) : kMostSpreadScore;
    weights[i] = say * (exposure_per_weight_ > 0 ? 1 : rows_.weights[i]);
    targets[i] = std::log(spreads_[i]) + score / kSpreadInformation;
  });
  const double mean = std::inner_product(weights, weights + count(), targets, 0.0) /
                      std::accumulate(weights, weights + count(), 1e-9);
  for (Index i = 0; i < count(); ++i) targets[i] -= mean;
}

bool Output::set_spreads(const double* logarithms) {
  const Values changes = sum_parts(
      rows_.runtime, count(), kFlopsToLinearise, 1, [&](Index begin, Index end, double* sum) {
        for (Index i = begin; i < end; ++i) {
          const double spread =
              std::exp(std::clamp(logarithms[i], -kMostLogSpread, kMostLogSpread));
          *sum += std::exchange(spreads_[i], spread) != spread;
        }
      });
  return changes[0] > 0;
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
  Values tame(count());
  for (Index i = 0; i < count(); ++i) {
    verified_[i] = std::max(verified_[i], rows[i]);
    tame[i] = beliefs_[i] > 0 || rows[i] > 0;
  }
  start(tame);
}

double Output::balance() {
  const Values sums = sum_parts(
      rows_.runtime, count(), kFlopsToLinearise, 3, [&](Index begin, Index end, double* sum) {
        for (Index i = begin; i < end; ++i) {
          if (beliefs_[i] == 0) continue;
          const double share = sound_weight(i) / count();  // so that no sum overflows
          sum[0] += share, sum[1] += share * y[i], sum[2] += share * link.mean(scores_[i]);
        }
      });
  const double observed = sums[1] / sums[0], predicted = sums[2] / sums[0];
  if (link.power > 1) {
    if (observed / predicted > 0) link.unit *= std::clamp(observed / predicted, 0.5, 2.0);
  } else if (link.low == 0 && std::abs(observed - predicted) > kToleratedLack * observed) {
    shift_ = observed - predicted;
  }
  return shift_;
}

errors::Model Output::conclude(const std::vector<Index>& rows, double optimism) const {
  errors::Model model =
      errors::Model::of(rows_.runtime, fit_->mixture(), targets(rows), forecasts(rows), optimism);
  model.family = family_;
  model.low = link.low;
  const Values& atoms = model.mixture.axis.atoms;
  if (std::find(atoms.begin(), atoms.end(), link.high) != atoms.end()) model.high = link.high;
  return model;
}

}  // namespace robustelm

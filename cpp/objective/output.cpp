#include "objective/output.hpp"

namespace robustelm {
namespace {

using errors::Values;

// A residual pulls at most this many times as hard as the largest among this share of the rows.
constexpr double kFurthestPull = 2, kBulkShare = 0.995;
// While next to no row is rejected, a miss within this share of the scores' range may well be the
// fit's own, and keeps this weight.
constexpr double kFewRejected = 0.01, kOwnMiss = 0.5, kOwnMissWeight = 0.5;
constexpr double kLeastZeros = 0.1, kMostBelowZero = 0.25;

// Whether many targets are 0, and far fewer are below it.
bool rests_on_zero(const errors::Targets& targets) {
  const Values& y = targets.y;
  const double zeros = std::count(y.begin(), y.end(), 0.0);
  const double below = std::count_if(y.begin(), y.end(), [](double value) { return value < 0; });
  return zeros > kLeastZeros * y.size() &&
         below < kMostBelowZero * std::min(zeros, y.size() - zeros);
}

double plain_quantile(Values values, double share) {
  const auto place = values.begin() + std::lround(share * (values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

}  // namespace

Output::Output(const TrainingRows& rows, const FitOptions& request,
               const std::vector<Index>& judged, Index column, Link link)
    : link(link),
      rows_(rows),
      request_(request),
      judged_(judged),
      column_(column),
      family_(request.hidden ? request.family.value_or(kReal) : kReal),
      spreads_(rows.count(), 1) {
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
    taken.y.push_back(target(row));
    // An exposure is already in a rate's law, so it doesn't weigh the row as well.
    taken.counts.push_back(exposure_per_weight_ > 0 ? 1 : rows_.weights[row]);
    if (rows_.verified.size() > 0) taken.verified.push_back(rows_.verified[row]);
    taken.tame.push_back(beliefs_[row] > 0);
  }
  taken.counts = errors::counts_of(std::move(taken.counts));
  return taken;
}

void Output::start(Values tame) {
  beliefs_ = std::move(tame);
  const errors::Targets judged = targets(judged_);
  errors::Mixture blank;
  blank.axis = errors::Axis::of(judged.y, judged.counts);
  blank.exposure = exposure_per_weight_ * rows_.weights.mean();
  blank.expected_share = request_.error_share.value_or(-1);
  if (!request_.family && request_.hidden && rests_on_zero(judged)) family_ = kPositive;
  if (family_ != kReal && blank.expected_share != 0) blank.least = 0;
  fit_ = errors::Fit::best_of_starts(rows_.runtime, blank, judged, forecasts(judged_));
}

void Output::refit(int steps) {
  fit_->see(forecasts(judged_));
  fit_->climb(steps);
  if (--refits_to_hear_ == 0) hearings_ = Values();
}

void Output::believe() {
  const errors::Scales scales(fit_->mixture());
  enum { kAll, kRejected, kKept, kSums };
  const Values sums = sum_parts(
      rows_.runtime, count(), kFlopsToJudge, kSums, [&](Index begin, Index end, double* sum) {
        for (Index i = begin; i < end; ++i) {
          const double belief = is_verified(i) ? 1 : 1 - scales.rough_doubt(forecast(i), target(i));
          beliefs_[i] = belief < errors::kLeastBelief ? 0 : belief;
          sum[kAll] += rows_.weights[i], sum[kRejected] += belief < 0.1 ? rows_.weights[i] : 0;
          sum[kKept] += belief >= 0.01;
        }
      });
  rejected_share_ = sums[kRejected] / sums[kAll];
  if (sums[kKept] == 0) beliefs_.assign(count(), 1), rejected_share_ = 0;  // a fit needs some rows
}

// A few sound rows far beyond all the others would cost the fit more in noise than they take off
// its bias, which `balance` mends.
WorkingRows Output::working() const {
  WorkingRows rows{Array(count()), Array(count())};
  Values scores, sizes;
  for (const Index i : judged_) {
    scores.push_back(scores_[i]);
    sizes.push_back(std::abs(linearise(link, target(i), scores_[i], beliefs_[i]).first));
  }
  const double signal = plain_quantile(scores, 0.9) - plain_quantile(scores, 0.1);
  const double reach = std::max(kFurthestPull * plain_quantile(sizes, kBulkShare), signal / 4);
  const double say = kOwnMissWeight / (1 + errors::square(rejected_share_ / kFewRejected));
  const Values sums = sum_parts(
      rows_.runtime, count(), kFlopsToLinearise, 2, [&](Index begin, Index end, double* sum) {
        for (Index i = begin; i < end; ++i) {
          double belief = std::max(beliefs_[i], hearings_.empty() ? 0 : hearings_[i]);
          if (belief < say) {
            const double miss =
                (score_of(link, target(i)) - scores_[i]) / (kOwnMiss * signal + 1e-300);
            belief = std::max(belief, say * (1 - errors::ramp(std::abs(miss), 0.5, 1)));
          }
          const auto [residual, weight] = linearise(link, target(i), scores_[i], belief);
          rows.residuals[i] = reach > 0 ? std::clamp(residual, -reach, reach) : residual;
          rows.weights[i] = weight;
          sum[0] += rows_.weights[i] * weight, sum[1] += sound_weight(i);
        }
      });
  rows.row_weight = sums[0] / sums[1];
  return rows;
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

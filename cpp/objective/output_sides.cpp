// What an Output asks of side layers: the size of its noise, and regions that it has written off.
#include "objective/output.hpp"

namespace robustelm {
namespace {

// Fisher's information on the logarithm of the noise, and the most that one row may say of it.
constexpr double kSpreadInformation = 1.4, kMostSpreadScore = 7;
constexpr double kFewDoubted = 0.05;
// A region is heard if its mean signed doubt exceeds the mean doubt of all rows by the first, and
// in full if by the second more. That lasts for two refits.
constexpr double kLeastExcess = 0.25, kHearingWidth = 0.2;
constexpr int kHeardRefits = 2;

}  // namespace

void Output::spread_rows(double* targets, double* weights) const {
  const errors::Mixture& mixture = fit_->mixture();
  const errors::Scales scales(mixture);
  // A few doubted rows may only be noisier than was thought, so they have a say too.
  const double doubted_say = 1 / (1 + errors::square(rejected_share() / kFewDoubted));
  for_each_row(rows_.runtime, count(), kFlopsToJudge, [&](Index i) {
    const errors::Row row = mixture.row(forecast(i), target(i));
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
  const errors::Values changes = sum_parts(
      rows_.runtime, count(), kFlopsToLinearise, 1, [&](Index begin, Index end, double* sum) {
        for (Index i = begin; i < end; ++i) {
          const float spread = std::exp(std::clamp(logarithms[i], -kMostLogSpread, kMostLogSpread));
          *sum += std::exchange(spreads_[i], spread) != spread;
        }
      });
  return changes[0] > 0;
}

void Output::signed_doubts(double* doubts) const {
  for_each_row(rows_.runtime, count(), kFlopsToLinearise, [&](Index i) {
    doubts[i] = std::copysign(1 - beliefs_[i], target(i) - link.mean(scores_[i]));
  });
}

void Output::hear_regions(const double* predicted_doubts) {
  hearings_.resize(count());
  signed_doubts(hearings_.data());
  // At an end of the predictions' range, all the errors may lie on one side.
  double needed = kLeastExcess;
  for (const double doubt : hearings_) needed += std::abs(doubt) / count();
  for (Index i = 0; i < count(); ++i)
    hearings_[i] = errors::ramp(hearings_[i] * predicted_doubts[i], needed, needed + kHearingWidth);
  refits_to_hear_ = kHeardRefits;
}

}  // namespace robustelm

#include "objective/side_layers.hpp"

#include "objective/link_bounds.hpp"

namespace robustelm {
namespace {

// The spread is fitted as the scale of Student's t with this tail, so one row can't move it far.
constexpr double kSpreadTail = 4;
// Extremes are these few of the rows, add this share to the total, and are this well predicted.
constexpr double kLeastExtremes = 8, kMostExtremeShare = 0.03, kLeastShareOfTotal = 0.05;
constexpr double kLeastPredictableExtremes = 0.08;

// 1 for each rejected amount that may be a real extreme; empty if they don't matter.
Array rejected_extremes(const Output& output) {
  if (kFamilies[output.errors.family]->takes_negatives ||
      output.errors.error_share() > kMostExtremeShare)
    return {};
  const Array means = means_of(output.link, output.scores);
  Array extremes = (output.beliefs < 0.5 && output.y > means).select(output.plausible, 0.0);
  for (const Atom& atom : output.errors.atoms)
    extremes = (output.y == atom.value).select(0.0, extremes);
  const double lost = (extremes > 0).select(output.weights * output.y, 0.0).sum();
  const bool matter = lost > kLeastShareOfTotal * (output.weights * means).sum();
  return matter && extremes.sum() >= kLeastExtremes ? extremes : Array();
}

}  // namespace

void admit_predictable_extremes(const Runtime& runtime, Output& output,
                                const std::vector<Index>& judged, FitSideLayer fit) {
  const Array extremes = rejected_extremes(output);
  if (extremes.size() == 0) return;
  const Matrix centred = ((extremes - extremes.mean()) / std::sqrt(extremes.mean())).transpose();
  const SideLayer found = fit(centred, Matrix::Ones(1, centred.cols()), SideLayer::like_scores);
  const double error = found.optimism * (centred - found.left_out).norm();
  if (error * error > (1 - kLeastPredictableExtremes) * centred.squaredNorm()) return;
  output.vouched = extremes;
  output.beliefs = output.beliefs.max(extremes);
  output.start_errors(judged);
  output.believe(runtime);
  output.link.high = kInfinity;
  bound_link(output, judged);
}

// One step of Fisher's scoring from the spreads so far.
CellLayer fit_spread(const Runtime& runtime, std::vector<Output>& outputs,
                     const std::vector<Index>& judged, FitSideLayer fit) {
  Matrix all_targets = Matrix::Zero(outputs.size(), outputs[0].y.size()), all_weights = all_targets;
  for (Index k = 0; k < all_targets.rows(); ++k) {
    const Output& output = outputs[k];
    const ErrorModel& errors = output.errors;
    if (errors.law->is_discrete()) continue;  // a count's noise follows from its mean
    const Outlook outlook = errors.outlook(output.forecast());
    const Array gaps = root_of(errors.scaled(output.y), errors.law->power()) - outlook.centre;
    const Array squares =
        (gaps / (gaps < 0).select(outlook.below, outlook.above)).square().min(1e6);
    const Array sizes = (kSpreadTail + 1) * squares / (kSpreadTail + squares);
    Array weights = output.weights * output.beliefs;
    for (const Atom& atom : errors.atoms) weights = (output.y == atom.value).select(0.0, weights);
    const double total = weights.sum() + 1e-9, usual = (weights * sizes).sum() / total + 1e-9;
    Array targets =
        output.log_spreads + (sizes / usual - 1) * (kSpreadTail + 3) / (2 * kSpreadTail);
    all_targets.row(k) = targets - (weights * targets).sum() / total;
    all_weights.row(k) = weights;
  }
  SideLayer found = fit(all_targets, all_weights, SideLayer::cautious);
  for (Index k = 0; k < all_targets.rows(); ++k) {
    Output& output = outputs[k];
    const Array log_spreads =
        found.left_out.row(k).array().max(-kMostLogSpread).min(kMostLogSpread);
    if ((log_spreads == output.log_spreads).all()) continue;
    output.log_spreads = log_spreads;
    output.revise_errors(judged);
    output.believe(runtime);
  }
  return std::move(found.layer);
}

}  // namespace robustelm

#include "auto/residual_layers.hpp"

#include "auto/link_bounds.hpp"

namespace robustelm {
namespace {

// The spread is fitted as the scale of Student's t with this tail, so one row can't move it far.
constexpr double kSpreadTail = 4;
// The cells' caution where the smooth layer has found nothing but noise.
constexpr double kMostCaution = 10;
constexpr Index kGuideCutRows = 4096, kMostRoundsUnweighed = 16;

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

// Whether the rows are weighed anew after this many rounds: often at first, while the fit moves.
bool is_due(Index rounds) {
  return (rounds & (rounds + 1)) == 0 || rounds % kMostRoundsUnweighed == kMostRoundsUnweighed - 1;
}

double unexplained_share(const Output& output) {
  const WorkingRows working = output.working();
  const Array weights = working.weights / working.weights.sum();
  const Array signal = output.scores - (weights * output.scores).sum();
  const double unit =
      std::max(signal.abs().maxCoeff(), working.residuals.abs().maxCoeff()) + 1e-300;
  const double noise = (weights * (working.residuals / unit).square()).sum();
  return noise > 0 ? noise / (noise + (weights * (signal / unit).square()).sum()) : 0;
}

}  // namespace

ResidualLayers::ResidualLayers(const TrainingRows& rows, BinnedTable table,
                               std::vector<Output>& outputs, const std::vector<Index>& judged,
                               Random& random)
    : rows_(rows),
      table_(std::move(table)),
      plain_columns_(table_.columns()),
      outputs_(outputs),
      judged_(judged),
      random_(random) {
  spread_.outputs = static_cast<Index>(outputs.size());
}

void ResidualLayers::admit_predictable_extremes(const CellOptions& options) {
  for (Output& output : outputs_) {
    const Array extremes = rejected_extremes(output);
    if (extremes.size() == 0) continue;
    const Array centred = (extremes - extremes.mean()) / std::sqrt(extremes.mean());
    const std::vector<CodedColumn> none;
    CellFit fit(rows_.runtime, table_, none, rows_.folds, 1, options, random_);
    for (Index i = 0; i < rows_.count(); ++i) {
      fit.residuals(0)[i] = static_cast<float>(centred[i]) - Lanes{};
      fit.weights(0)[i] = 1;
    }
    while (fit.grow()) {
    }
    const CellFit::Result found = fit.finish();
    const double error =
        found.optimism * (centred.matrix() - found.left_out.row(0).transpose()).norm();
    if (error * error > (1 - kLeastPredictableExtremes) * centred.square().sum()) continue;
    output.vouched = extremes;
    output.beliefs = output.beliefs.max(extremes);
    output.start_errors(judged_);
    output.believe(rows_.runtime);
    output.link.high = kInfinity;
    bound_link(output, judged_);
  }
}

// One step of Fisher's scoring from the spreads so far.
void ResidualLayers::fit_spread(const CellOptions& options) {
  table_.keep_first(plain_columns_);
  const std::vector<CodedColumn> none;
  CellFit fit(rows_.runtime, table_, none, rows_.folds, spread_.outputs, options, random_);
  for (Index k = 0; k < spread_.outputs; ++k) {
    const Output& output = outputs_[k];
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
    targets -= (weights * targets).sum() / total;
    for (Index i = 0; i < rows_.count(); ++i) {
      fit.residuals(k)[i] = static_cast<float>(targets[i]) - Lanes{};
      fit.weights(k)[i] = static_cast<float>(weights[i]);
    }
  }
  while (fit.grow()) {
  }
  CellFit::Result found = fit.finish();
  spread_ = std::move(found.layer);
  for (Index k = 0; k < spread_.outputs; ++k) {
    Output& output = outputs_[k];
    const Array log_spreads =
        found.left_out.row(k).array().max(-kMostLogSpread).min(kMostLogSpread);
    if ((log_spreads == output.log_spreads).all()) continue;
    output.log_spreads = log_spreads;
    output.revise_errors(judged_);
    output.believe(rows_.runtime);
  }
}

double ResidualLayers::fit_cells(CellOptions options, const Matrix& guides,
                                 const Matrix& fold_changes, Head& head,
                                 Callback<void(double)> after_reweighting) {
  const Index outputs = guides.cols(), count = rows_.count();
  const std::vector<Index> cut_rows =
      spread_rows(count, std::max(kGuideCutRows, count / 64), random_);
  for (Index k = 0; k < outputs; ++k)
    table_.append(rows_.inputs.columns + k, guides.col(k), cut_rows);
  const std::vector<CodedColumn> coded = rows_.coded_columns();
  double unexplained = 1;
  for (const Output& output : outputs_)
    unexplained = std::min(unexplained, unexplained_share(output));
  options.caution = kMostCaution * std::pow(unexplained, 4);
  CellFit fit(rows_.runtime, table_, coded, rows_.folds, outputs, options, random_);

  Matrix smooth(outputs, count);
  for (Index k = 0; k < outputs; ++k) {
    smooth.row(k) = outputs_[k].scores;
    const WorkingRows working = outputs_[k].working();
    const Array scaled = working.residuals / head.units[k];
    const double size =
        std::sqrt((working.weights * scaled.square()).sum() / working.weights.sum());
    head.units[k] *= std::max(size, 1e-12);
    if (fold_changes.size() == 0) continue;
    // Each lane starts from a smooth fit without its fold. The residuals of one fit to all rows
    // cancel between the folds, which would hide what the cells gain.
    for (Index i = 0; i < count; ++i) {
      const double* changes = &fold_changes(i, k * kFolds);
      for (Index fold = 0; fold < kFolds; ++fold) {
        fit.residuals(k)[i][fold] = static_cast<float>(-changes[fold] / head.units[k]);
      }
      smooth(k, i) = guides(i, k) + changes[rows_.folds[i]];
    }
  }
  // Each lane keeps its distance from the row's own, whose residual becomes the working one.
  const auto reweight = [&](Index k) {
    const WorkingRows working = outputs_[k].working();
    const Array weights = outputs_[k].weights * working.weights;
    const double factor = (outputs_[k].weights * outputs_[k].beliefs).sum() / weights.sum();
    Lanes* lanes = fit.residuals(k);
    for (Index i = 0; i < count; ++i) {
      lanes[i] +=
          static_cast<float>(working.residuals[i] / head.units[k]) - lanes[i][rows_.folds[i]];
      fit.weights(k)[i] = static_cast<float>(factor * weights[i]);
    }
  };
  const auto take_scores = [&](Index k, const Matrix& left_out) {
    outputs_[k].scores = smooth.row(k) + head.units[k] * left_out.row(k);
  };

  const std::vector<Output> before = outputs_;
  for (Index k = 0; k < outputs; ++k) {
    take_scores(k, fit.left_out());
    reweight(k);
  }
  while (fit.grow()) {
    const bool due = is_due(fit.rounds());
    for (Index k = 0; k < outputs; ++k) {
      if (!due && (outputs_[k].link.is_identity() || fit.rounds() % 2 == 0)) continue;
      take_scores(k, fit.left_out());
      if (due) {
        outputs_[k].revise_errors(judged_);
        outputs_[k].believe(rows_.runtime);
      }
      reweight(k);
    }
    if (due) after_reweighting(fit.share_done());
  }
  CellFit::Result found = fit.finish();
  head.cells = std::move(found.layer);
  if (head.cells.empty()) outputs_ = before;
  for (Index k = 0; k < outputs && !head.cells.empty(); ++k) {
    take_scores(k, found.left_out);
    outputs_[k].believe(rows_.runtime);
  }
  return found.optimism;
}

}  // namespace robustelm

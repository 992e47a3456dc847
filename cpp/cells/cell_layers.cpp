#include "cells/cell_layers.hpp"

#include <numeric>

#include "data/bulk.hpp"

namespace robustelm {
namespace {

// Cuts are placed on an eighth of the rows within these limits.
constexpr Index kLeastCutRows = 2048, kMostCutRows = 65536, kGuideCutRows = 4096;
// The cells' caution where the smooth layer has found nothing but noise.
constexpr double kMostCaution = 10;
// Rows are weighed anew once the doubted share, times the fall in the log error, reaches this.
constexpr double kStaleWeights = 0.012;

// Of very many columns it takes those on which the smooth layer's nodes lean most.
BinnedTable binned(const TrainingRows& rows, Index plain_columns, const SmoothLayer& smooth,
                   Random& random) {
  std::vector<Index> columns(plain_columns);
  std::iota(columns.begin(), columns.end(), 0);
  if (static_cast<Index>(columns.size()) > kMostBinnedColumns) {
    const Matrix& first = smooth.network.layers[0].weights;
    Vector leaning = Vector::Ones(first.cols());
    if (smooth.network.layers.size() == 1)
      leaning = smooth.coef.leftCols(first.cols()).colwise().squaredNorm();
    columns = ascending_order(-(first.cwiseAbs2() * leaning).head(columns.size()));
    columns.resize(kMostBinnedColumns);
    std::sort(columns.begin(), columns.end());
  }
  const Index cut_rows = std::clamp(rows.count() / 8, kLeastCutRows, kMostCutRows);
  return {rows.runtime, rows.inputs, columns, spread_rows(rows.count(), cut_rows, random)};
}

std::vector<CodedColumn> coded_columns(const TrainingRows& rows, const std::vector<Index>& sizes) {
  std::vector<CodedColumn> coded;
  Vector values(rows.count());
  for (const Index levels : sizes) {
    const Index column = rows.inputs.columns - sizes.size() + coded.size();
    gather_columns(rows.inputs, 0, rows.count(), {column}, values.data(), rows.count());
    coded.push_back({column, levels, {}});
    for (const double code : values) {
      coded.back().codes.push_back(code >= 0 && code < levels ? static_cast<std::int32_t>(code)
                                                              : -1);
    }
  }
  return coded;
}

double unexplained_share(const WorkingRows& working, const Array& scores) {
  const Array weights = working.weights / working.weights.sum();
  const Array signal = scores - (weights * scores).sum();
  const double unit =
      std::max(signal.abs().maxCoeff(), working.residuals.abs().maxCoeff()) + 1e-300;
  const double noise = (weights * (working.residuals / unit).square()).sum();
  return noise > 0 ? noise / (noise + (weights * (signal / unit).square()).sum()) : 0;
}

}  // namespace

CellLayers::CellLayers(const TrainingRows& rows, const FitOptions& request,
                       const BoostingOptions& options, SmoothLayer& smooth, Objective& objective,
                       Random& random)
    : rows_(rows),
      options_(options),
      smooth_(smooth),
      objective_(objective),
      random_(random),
      coded_(coded_columns(rows, request.levels)),
      table_(binned(rows, rows.inputs.columns - coded_.size(), smooth, random)),
      plain_columns_(table_.columns()) {}

void CellLayers::learn_noise(bool cells_follow) {
  table_.keep_first(plain_columns_);
  const auto fit_side = [&](const Matrix& targets, const Matrix& weights, SideLayer::Kind kind) {
    CellOptions options = kind == SideLayer::cautious ? options_.cautious : options_.coarse;
    options.blocked = rows_.blocked;
    CellFit::Result found =
        fit_cells(rows_.runtime, table_, coded_, rows_.folds, targets, weights, options, random_);
    return SideLayer{std::move(found.layer), std::move(found.left_out), found.optimism};
  };
  objective_.learn_noise(fit_side, cells_follow);
}

// The smooth scores become columns, and the units become the size of what they leave.
CellOptions CellLayers::prepare_to_mend(Vector& units) {
  const Index count = rows_.count();
  const std::vector<Index> cut_rows =
      spread_rows(count, std::max(kGuideCutRows, count / 64), random_);
  const std::vector<WorkingRows> working = objective_.working();
  double unexplained = 1;
  for (Index k = 0; k < units.size(); ++k) {
    table_.append(rows_.runtime, rows_.inputs.columns + k, smooth_.guides.col(k), cut_rows);
    const auto& [residuals, weights, row_weight] = working[k];
    unexplained = std::min(unexplained, unexplained_share(working[k], objective_.scores.row(k)));
    const double size =
        std::sqrt((weights * (residuals / units[k]).square()).sum() / weights.sum());
    units[k] *= std::max(size, 1e-12);
  }
  CellOptions options = options_.cells;
  options.caution = kMostCaution * std::pow(unexplained, 4);
  return options;
}

// Each fold starts from a smooth fit without it. The residuals of one fit to all rows cancel
// between the folds, which would hide what the cells gain. Returns each row's smooth score in its
// own fold; the cells start from what is `kept` of that.
Matrix CellLayers::start_folds(CellFit& fit, const Vector& units, Rescaling& kept) {
  Matrix smooth = objective_.scores;
  kept.scale = options_.smooth_share;
  for (Index k = 0; k < smooth.rows() && smooth_.fold_changes.size() > 0; ++k) {
    for_each_row(rows_.runtime, rows_.count(), 200, [&](Index i) {
      const double* changes = &smooth_.fold_changes(i, k * kFolds);
      for (Index fold = 0; fold < kFolds; ++fold) {
        fit.residuals(k)[i][fold] = static_cast<float>(-kept.scale * changes[fold] / units[k]);
      }
      smooth(k, i) = smooth_.guides(i, k) + changes[rows_.folds[i]];
    });
  }
  smooth_.fold_changes = smooth_.guides = Matrix();
  if (!mends())
    kept.bias = (1 - kept.scale) / rows_.weights.sum() * smooth.lazyProduct(rows_.weights);
  return smooth;
}

double CellLayers::fit(Head& head, Callback<void(double)> after_refit) {
  Vector& units = head.units;
  CellOptions options = mends() ? prepare_to_mend(units) : options_.cells;
  options.blocked = rows_.blocked;
  CellFit fit(rows_.runtime, table_, coded_, rows_.folds, units.size(), options, random_);
  const Matrix alone = objective_.scores;
  Rescaling kept;
  const Matrix smooth = start_folds(fit, units, kept);
  const auto take_scores = [&](const Matrix& added) {
    for_each_part(rows_.runtime, rows_.count(), 30.0 * units.size(), [&](Index begin, Index end) {
      for (Index k = 0; k < units.size(); ++k) {
        const double bias = kept.bias.size() > 0 ? kept.bias[k] : 0;
        for (Index i = begin; i < end; ++i)
          objective_.scores(k, i) = kept.scale * smooth(k, i) + bias + units[k] * added(k, i);
      }
    });
  };
  const auto linearise = [&] { objective_.linearise({fit.residuals(0), fit.weights(0), units}); };

  take_scores(fit.left_out());
  linearise();
  double weighed_error = 0;
  for (Index due = options_.first_refit, stale = 0; fit.grow();) {
    const bool is_due = fit.rounds() >= due;
    const bool refits =
        is_due || objective_.doubted * (weighed_error - fit.log_error()) > kStaleWeights;
    if (!refits && (++stale < options_.rounds_per_linearisation || !objective_.is_curved()))
      continue;
    if (refits || !objective_.follows_folds()) take_scores(fit.left_out());
    if (refits) {
      objective_.refit(false);
      after_refit(fit.share_done());
      weighed_error = fit.log_error();
    }
    if (is_due)
      due = std::min(options_.refit_growth * due + 1, due + options_.most_rounds_unweighed);
    linearise();
    stale = 0;
  }

  CellFit::Result found = fit.finish();
  take_scores(found.left_out);
  const double share = found.layer.empty() ? 0 : objective_.cell_share(smooth, found.optimism);
  if (share == 0) {
    objective_.scores = alone;
    objective_.refit(false);
    return 1;
  }
  head.cells = std::move(found.layer);
  units *= share;
  objective_.scores = (1 - share) * smooth + share * objective_.scores;
  Rescaling{1 - share * (1 - kept.scale), share * kept.bias}.apply(smooth_.coef);
  return found.optimism;
}

}  // namespace robustelm

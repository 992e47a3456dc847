#include "auto/classifier_options.hpp"

#include <cmath>

#include "auto/options.hpp"

namespace robustelm {
namespace {

// With fewer rows, choosing among candidates fits more noise than signal.
constexpr Index kLeastRowsToSelect = 150;
// With fewer inputs, chosen nodes always beat random ones.
constexpr Index kLeastPlainInputs = 16;
// The cells' values, of which there are blocks x outputs x cells, at an effort of 1.
constexpr double kMostCellValues = 8e6;

// A label says less than an amount does, so these cells are larger and more cautious than Auto's.
CellOptions label_cell_options(double effort, Index rows, Index outputs) {
  CellOptions cells;
  cells.depth = std::clamp<Index>(std::lround(std::log2(rows) - 5), 2, kMostCellDepth);
  cells.rate = std::min(0.2 * std::pow(effort, -0.4), 0.5);
  cells.ridge = 30 / std::sqrt(outputs);  // with many classes, a row weighs little in each
  cells.caution = std::max(20 / std::pow(outputs, 0.25), 10.0);
  // A block's questions are chosen for one output, so each gains less where there are many.
  const double blocks = 750 * std::cbrt(outputs);
  cells.most_blocks =
      grown(std::min(blocks, kMostCellValues / (outputs << cells.depth)), effort, 0.9);
  cells.round_blocks = 4;  // the likelihood is linearised anew for each round
  cells.probe_rows = grown(3072 * std::pow(std::max(rows / 3e4, 1.0), 0.4), effort, 0.4);
  cells.patience = grown(16 * std::sqrt(outputs), effort, 0.5);
  cells.least_gain = 1e-4 / (effort * outputs);
  return cells;
}

}  // namespace

ClassifierOptions ClassifierOptions::of(const FitOptions& request, Index rows, Index inputs,
                                        Index outputs) {
  const double effort = std::clamp(request.effort, 0.01, 1000.0);
  const Hidden& hidden = request.hidden.value();
  ClassifierOptions options;
  options.sample_rows = std::min<Index>(grown(4096, effort, 0.5), 32768);
  const double sampled = static_cast<double>(std::min(rows, options.sample_rows));
  options.widest = grown(std::clamp(1.5 * std::sqrt(sampled * outputs), 64.0, 800.0), effort, 0.2);
  options.plain_width =
      grown(std::min(40 * std::sqrt(1.0 * inputs * outputs), 1000.0), effort, 0.2);
  if (!hidden.widths.empty()) options.plain_width = options.widest = hidden.widths[0];
  if (inputs < kLeastPlainInputs) options.plain_width = 0;
  options.first_width = std::min(options.widest, grown(64 * std::pow(outputs, 0.25), effort, 0.2));
  options.rounds = std::clamp<int>(grown(3, effort, 0.35), 2, 12);
  options.candidates_per_place = rows < kLeastRowsToSelect ? 1 : 2;

  options.smooth_rows =
      std::max(grown(std::max(16384.0, rows / 8.0), effort, 0.7), options.sample_rows);
  options.judged_rows = grown(std::max(8192.0, 64.0 * outputs), effort, 0.3);

  options.cells = label_cell_options(effort, rows, outputs);
  if (hidden.cells || !hidden.widths.empty()) {
    options.cells.most_blocks = hidden.cells.value_or(0);
    options.cells.patience = 0;
  }
  return options;
}

}  // namespace robustelm

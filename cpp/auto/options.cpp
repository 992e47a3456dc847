#include "auto/options.hpp"

#include <cmath>

namespace robustelm {
namespace {

// With fewer rows, choosing among candidates fits more noise than signal.
constexpr Index kLeastRowsToChoose = 150;
constexpr Index kMostSampleRows = 32768;

// A table of more than `usual` rows earns effort in proportion, for the steps that sample it.
double earned(double effort, Index rows, double usual) {
  return effort * std::max(rows / usual, 1.0);
}

CellOptions cell_options(double effort, Index rows) {
  CellOptions cells;
  cells.depth = std::clamp<Index>(std::lround(std::log2(rows / 16.0)), 2, kMostCellDepth);
  cells.rate = std::min(cells.rate * std::pow(effort, -0.4), 0.5);
  cells.most_blocks = grown(cells.most_blocks, effort, 0.8);
  cells.probe_rows = grown(cells.probe_rows, earned(effort, rows, 3e4), 0.4);
  cells.patience = grown(cells.patience, effort, 0.5);
  cells.least_gain /= effort;
  return cells;
}

// The noise's size is far harder to learn than the mean, so its layer is small and soon stopped.
CellOptions spread_options(double effort, const CellOptions& cells) {
  CellOptions spread;
  spread.depth = std::max<Index>(cells.depth - 3, 1);
  spread.ridge = 20;
  spread.most_blocks = grown(24, effort, 0.5);
  spread.round_blocks = 6;
  spread.probe_rows = 1024;
  spread.sharpened = 0;
  spread.patience = 1;
  spread.least_gain = 2e-3;
  return spread;
}

}  // namespace

AutoOptions AutoOptions::of(double effort, Index rows, std::optional<Index> blocks) {
  effort = std::clamp(effort, 0.02, 1000.0);
  // Reading the rows and judging them take the same time at any effort, so the rest shrinks more.
  if (effort < 1 && blocks != 0) effort = std::pow(effort, 1.7);
  AutoOptions options;
  options.survey_rows = std::max<Index>(grown(1024, effort, 0.3), 512);
  options.survey_width = std::max<Index>(grown(48, effort, 0.3), 24);

  // Without cells to mend what it misses, the smooth layer is searched harder.
  const double search = blocks == 0 ? 4 * effort : effort;
  options.sample_rows =
      std::clamp<Index>(grown(4096, earned(search, rows, 5e4), 0.5), 512, kMostSampleRows);
  const double sampled = static_cast<double>(std::min(rows, options.sample_rows));
  options.first_width = grown(100, std::min(search, 4.0), 0.25);
  options.widest = std::max(options.first_width, grown(4 * std::sqrt(sampled), search, 0.1));
  const bool choose = rows >= kLeastRowsToChoose, large = sampled > kLargeSample;
  // The further rows that a very large table earns cost no rounds, or more data would fit worse.
  const double paid = std::min(sampled, std::max<double>(grown(4096, search, 0.5), 512));
  const Index rounds = grown(5 * std::pow(4096 / paid, 0.3), search, 0.35);
  options.rounds = choose ? static_cast<int>(std::clamp<Index>(rounds, 2, 14)) : 3;
  options.candidates_per_place = choose ? 3 : 1;
  options.steps_per_round = large ? 1 : 2;
  options.last_steps = large ? 1 : blocks == 0 ? 12 : 4;

  const Index smooth_rows =
      std::max(grown(12000, earned(effort, rows, 1e5), 0.7), options.sample_rows);
  options.smooth_rows = blocks == 0 ? rows : smooth_rows;
  options.judged_rows = std::max<Index>(grown(4096, earned(effort, rows, 5e4), 0.5), 512);
  options.smooth_steps = large && effort < 3 ? 1 : 2;

  options.cells = cell_options(effort, rows);
  options.spread = spread_options(effort, options.cells);
  if (blocks) {
    options.cells.most_blocks = *blocks;
    options.cells.patience = 0;
  }
  return options;
}

}  // namespace robustelm

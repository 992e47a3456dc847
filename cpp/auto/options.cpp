#include "auto/options.hpp"

#include <cmath>

namespace robustelm {
namespace {

// With fewer rows, choosing among candidates fits more noise than signal.
constexpr Index kLeastRowsToChoose = 150;
constexpr Index kMostSampleRows = 32768;
// More outputs of amounts than this get no cells, unless the caller asks for them.
constexpr Index kMostLayeredOutputs = 16;
// With fewer inputs, chosen nodes always beat random ones.
constexpr Index kLeastPlainInputs = 16;
// The cells' values, of which there are blocks x outputs x cells, at an effort of 1.
constexpr double kMostCellValues = 8e6;

// `usual` at an effort of 1. The exponent is the part of any further effort that it gets.
Index grown(double usual, double effort, double exponent) {
  return static_cast<Index>(std::ceil(usual * std::pow(effort, exponent)));
}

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
CellOptions cautious_options(double effort, const CellOptions& cells) {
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

// For what is plain to see or not there at all.
CellOptions coarse_options(const CellOptions& cells) {
  CellOptions coarse;
  coarse.depth = cells.depth;
  coarse.rate = 0.5;
  coarse.most_blocks = 36;
  coarse.round_blocks = 6;
  coarse.probe_rows = 2048;
  coarse.patience = 1;
  coarse.least_gain = 1e-2;
  return coarse;
}

AutoOptions usual_options(double effort, Index rows, bool cells) {
  // Reading the rows and judging them take the same time at any effort, so the rest shrinks more.
  if (effort < 1 && cells) effort = std::pow(effort, 1.7);
  // Without cells to mend what it misses, the smooth layer is searched harder.
  const double harder = cells ? effort : 4 * effort;
  AutoOptions options;
  options.sample_rows =
      std::clamp<Index>(grown(4096, earned(harder, rows, 5e4), 0.5), 512, kMostSampleRows);
  options.objective = {std::max<Index>(grown(1024, effort, 0.3), 512),
                       std::max<Index>(grown(48, effort, 0.3), 24),
                       std::max<Index>(grown(4096, earned(effort, rows, 5e4), 0.5), 512)};

  const double sampled = static_cast<double>(std::min(rows, options.sample_rows));
  const bool choose = rows >= kLeastRowsToChoose, large = sampled > kLargeSample;
  SearchOptions& search = options.smooth.search;
  search.first_width = grown(100, std::min(harder, 4.0), 0.25);
  search.widest = std::max(search.first_width, grown(4 * std::sqrt(sampled), harder, 0.1));
  search.plain_width = 0;
  // The further rows that a very large table earns cost no rounds, or more data would fit worse.
  const double paid = std::min(sampled, std::max<double>(grown(4096, harder, 0.5), 512));
  const Index rounds = grown(5 * std::pow(4096 / paid, 0.3), harder, 0.35);
  search.rounds = choose ? static_cast<int>(std::clamp<Index>(rounds, 2, 14)) : 3;
  search.candidates_per_place = choose ? 3 : 1;
  search.steps_per_round = large ? 1 : 2;
  search.last_steps = large ? 1 : cells ? 4 : 12;
  search.node_variance = 1;
  search.optimism = choose ? 1.2 : 1.5;  // measured

  options.smooth.rows =
      cells ? std::max(grown(12000, earned(effort, rows, 1.5e5), 0.6), options.sample_rows) : rows;
  options.smooth.steps = large && effort < 3 ? 1 : 2;
  options.smooth.cells_follow = cells;
  const CellOptions blocks = cell_options(effort, rows);
  options.boosting = {blocks, cautious_options(effort, blocks), coarse_options(blocks), 1, 1, 3, 24,
                      4};
  return options;
}

// A coarse target says little about its score. So the search is shorter, and the cells are larger
// and more cautious. They start from little of the smooth scores, or they would mostly mend the
// ripples that smooth nodes leave around a step.
void coarsen(AutoOptions& options, double effort, Index rows, Index inputs,
             const TargetTraits& target) {
  const Index outputs = target.outputs;
  options.sample_rows = std::min(grown(4096, effort, 0.5), kMostSampleRows);
  options.objective.judged_rows = grown(std::max(8192.0, 64.0 * outputs), effort, 0.3);

  const double sampled = static_cast<double>(std::min(rows, options.sample_rows));
  SearchOptions& search = options.smooth.search;
  search.widest = grown(std::clamp(1.5 * std::sqrt(sampled * outputs), 64.0, 800.0), effort, 0.2);
  search.first_width = std::min(search.widest, grown(64 * std::pow(outputs, 0.25), effort, 0.2));
  if (inputs >= kLeastPlainInputs) {
    search.plain_width =
        grown(std::min(40 * std::sqrt(1.0 * inputs * outputs), 1000.0), effort, 0.2);
  }
  search.rounds = std::clamp<int>(grown(3, effort, 0.35), 2, 12);
  search.candidates_per_place = rows * target.telling_share < kLeastRowsToChoose ? 1 : 2;
  search.steps_per_round = search.last_steps = 1;
  search.node_variance = 0.3;
  options.smooth.rows =
      std::max(grown(std::max(16384.0, rows / 8.0), effort, 0.7), options.sample_rows);
  options.smooth.steps = 2;

  CellOptions cells;
  cells.depth = std::clamp<Index>(std::lround(std::log2(rows) - 5), 2, kMostCellDepth);
  cells.rate = std::min(0.2 * std::pow(effort, -0.4), 0.5);
  cells.ridge = 30 / std::sqrt(outputs);  // with many classes, a row weighs little in each
  cells.caution = std::max(20 / std::pow(outputs, 0.25), 10.0);
  // A block's questions are chosen for one output, so each gains less where there are many.
  const double blocks = 750 * std::cbrt(outputs);
  cells.most_blocks =
      grown(std::min(blocks, kMostCellValues / (outputs << cells.depth)), effort, 0.9);
  // Their questions are chosen on the very rows that judge them, so few of those allow few blocks.
  cells.most_blocks =
      std::min(cells.most_blocks, grown(rows * target.telling_share / 4, effort, 0.9));
  cells.round_blocks = 4;  // the likelihood is linearised anew for each round
  cells.probe_rows = grown(3072 * std::pow(std::max(rows / 3e4, 1.0), 0.4), effort, 0.4);
  cells.patience = grown(16 * std::sqrt(outputs), effort, 0.5);
  cells.least_gain = 1e-4 / (effort * outputs);
  options.boosting = {cells, {}, {}, 0.3, 8, 3, cells.most_blocks, 1};
}

}  // namespace

bool has_cells(const FitOptions& request, const TargetTraits& target) {
  if (!request.hidden || request.method.algorithm != Algorithm::automatic) return false;
  if (request.hidden->cells) return *request.hidden->cells > 0;
  return request.hidden->widths.empty() && request.intercept &&
         (target.coarse || target.outputs <= kMostLayeredOutputs);
}

AutoOptions AutoOptions::of(const FitOptions& request, Index rows, Index inputs,
                            const TargetTraits& target) {
  const double effort = std::clamp(request.effort, 0.02, 1000.0);
  const bool cells = has_cells(request, target);
  AutoOptions options = usual_options(effort, rows, cells);
  if (target.coarse) coarsen(options, effort, rows, inputs, target);
  if (cells && request.hidden->cells) {
    options.boosting.cells.most_blocks = *request.hidden->cells;
    options.boosting.cells.patience = 0;
  }
  options.learns_noise =
      cells || (request.hidden && !target.coarse && target.outputs <= kMostLayeredOutputs);
  return options;
}

}  // namespace robustelm

#include "auto/options.hpp"

#include <cmath>

#include "auto/knob.hpp"

namespace robustelm {
namespace {

// With fewer rows, choosing among candidates fits more noise than signal.
constexpr Index kLeastRowsToChoose = 150;

Index scaled(double usual, double effort, double exponent) {
  return static_cast<Index>(std::ceil(usual * std::pow(effort, exponent)));
}

CellOptions cell_options(double effort, Index rows) {
  CellOptions cells;
  const double size = std::log2(static_cast<double>(rows));
  cells.depth = std::clamp<Index>(std::lround(size - knob("depth", 4)), 2, kMostCellDepth);
  cells.rate = std::min(knob("rate", 0.25) * std::pow(effort, -0.4), 0.5);
  cells.ridge = knob("ridge", 10);
  cells.most_blocks = scaled(knob("blocks", 400), effort, 0.9);
  cells.probe_rows = scaled(knob("probe", 3072), std::max(effort, rows / 3e4), 0.4);
  cells.sharpened = knob("sharp", 4);
  cells.round_blocks = knob("round", 8);
  cells.patience = scaled(knob("patience", 6), effort, 0.5);
  cells.least_gain = knob("gain", 3e-4) / effort;
  return cells;
}

}  // namespace

AutoOptions AutoOptions::of(double effort, Index rows, std::optional<Index> blocks) {
  effort = std::clamp(effort, 0.01, 1000.0);
  AutoOptions options;
  options.survey_rows = scaled(knob("survey", 1024), effort, 0.3);
  options.survey_width = scaled(48, effort, 0.3);

  // Without cells to mend what it misses, the smooth layer is searched harder.
  const double search = blocks == 0 ? 4 * effort : effort;
  options.sample_rows = scaled(knob("sample", 4096), std::max(search, rows / 5e4), 0.5);
  options.sample_rows = std::min<Index>(options.sample_rows, 32768);
  const double sampled = static_cast<double>(std::min(rows, options.sample_rows));
  options.first_width = scaled(knob("first", 100), std::min(search, 4.0), 0.25);
  options.widest = std::max(options.first_width, scaled(knob("widest", 4) * std::sqrt(sampled), search, 0.1));
  const bool choose = rows >= kLeastRowsToChoose;
  options.rounds = choose ? std::clamp<int>(scaled(knob("rounds", 5) * std::pow(4096 / sampled, 0.3), search, 0.35), 2, 14) : 3;
  options.candidates_per_place = choose ? knob("cands", 3) : 1;
  options.steps_per_round = sampled > 2000 ? 1 : 2;
  options.last_steps = sampled > 2000 ? 1 : blocks == 0 ? 12 : knob("last", 4);

  options.smooth_rows = blocks == 0 ? rows : std::max(scaled(knob("smooth", 16384), std::max(effort, rows / 1e5), 0.7), options.sample_rows);
  options.judged_rows = scaled(knob("judged", 4096), std::max(effort, rows / 5e4), 0.5);
  options.smooth_steps = sampled > 2000 && effort < 3 ? knob("ssteps", 1) : knob("ssteps2", 2);

  options.cells = cell_options(effort, rows);
  if (blocks) {
    options.cells.most_blocks = *blocks;
    options.cells.patience = 0;
  }
  options.spread = {std::clamp<Index>(options.cells.depth - 3, 1, 5), 0.25, 20, scaled(knob("sblocks", 24), effort, 0.5), 6, 1024, 0, 1, 2e-3};
  return options;
}

}  // namespace robustelm

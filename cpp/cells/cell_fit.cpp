#include "cells/cell_fit.hpp"

#include <cmath>
#include <numeric>

#include "runtime/row_loops.hpp"

namespace robustelm {
namespace {

// A part's residuals fit the second-level cache, and its float32 sums keep their digits.
constexpr Index kPartRows = 8192, kMostParts = 64;
constexpr Index kRowsAtOnce = 1024;
constexpr double kRoundsToWear = 2;
constexpr float kLevelRidge = 4, kMostLevelRate = 0.5;

// An even number of them, so that two threads finish together.
Blocks parts_of(Index rows) {
  const Index count =
      rows < kPartRows / 2 ? 1 : std::min(round_up(ceil_div(rows, kPartRows), 2), kMostParts);
  return {rows, round_up(ceil_div(rows, count), kBinRows)};
}

}  // namespace

CellFit::CellFit(const Runtime& runtime, const BinnedTable& table,
                 const std::vector<CodedColumn>& coded, const Folds& folds, Index outputs,
                 const CellOptions& options, Random& random)
    : runtime_(runtime),
      table_(table),
      coded_(coded),
      folds_(folds),
      options_(options),
      rows_(table.rows()),
      outputs_(outputs),
      parts_(parts_of(rows_)),
      random_(random.bits()),
      prober_(table),
      residuals_(outputs * rows_),
      values_(outputs * kMostCells),
      weights_(outputs * rows_),
      before_(outputs * rows_),
      sums_(outputs * parts_.count() * kMostCells),
      cells_(outputs * rows_),
      left_out_(Matrix::Zero(outputs, rows_)),
      best_left_out_(left_out_) {
  for_each_row(runtime, outputs * rows_, 30, [&](Index at) { residuals_.data()[at] = Lanes{}; });
  for (Index i = 0; options.blocked && i < rows_; ++i) {
    if (folds[i] % 2 == 0) choosers_.push_back(i);
  }
  if (static_cast<Index>(choosers_.size()) == rows_) choosers_.clear();
  for (Index k = 0; k < options.together; ++k)
    searches_.emplace_back(table, options.sharpened, random.bits());
  layer_.depth = options.depth;
  layer_.outputs = outputs;
  for (const CodedColumn& column : coded) {
    layer_.levels.push_back({column.column, Matrix::Zero(column.levels, outputs)});
  }
}

void CellFit::begin_round() {
  // One row from each of equal stretches. At least half stay outside, to judge the round by.
  const Index offered = choosers_.empty() ? rows_ : choosers_.size();
  const Index size = std::min({options_.probe_rows, rows_ / 2, offered});
  std::vector<Index> rows(size);
  const double stretch = static_cast<double>(offered) / size;
  for (Index k = 0; k < size; ++k) {
    const Index first = static_cast<Index>(k * stretch);
    const Index end = std::min(static_cast<Index>((k + 1) * stretch), offered);
    const Index row = first + static_cast<Index>(random_.uniform() * (end - first));
    rows[k] = choosers_.empty() ? row : choosers_[row];
  }
  probe_residuals_.resize(outputs_ * size), probe_weights_.resize(outputs_ * size);
  for (Index k = 0; k < outputs_; ++k) {
    const Lanes* lanes = residuals(k);
    for_each_row(runtime_, rows_, 20,
                 [&](Index i) { before_[k * rows_ + i] = lanes[i][folds_[i]]; });
    for_each_row(runtime_, size, 100, [&](Index j) {
      probe_residuals_[k * size + j] = mean_of(lanes[rows[j]]);
      probe_weights_[k * size + j] = weights(k)[rows[j]];
    });
  }
  prober_.draw(runtime_, std::move(rows), random_);
}

// Each on one output, drawn by its share of the error.
void CellFit::choose_blocks(Index count) {
  const Index size = prober_.probe().size();
  std::vector<Index> outputs(count);
  double total = 0;
  for (Index k = 0; outputs_ > 1 && k < outputs_; ++k) {
    const Eigen::Map<const Eigen::ArrayXf> r(&probe_residuals_[k * size], size),
        w(&probe_weights_[k * size], size);
    const double error = (w * r.square()).sum();
    total += error;
    for (Index& output : outputs) output = random_.uniform() * total < error ? k : output;
  }
  const int threads = runtime_.threads_for(count, 60.0 * count * size * options_.depth);
  runtime_.run(threads, count, [&](Index k, int) {
    const Index first = outputs[k] * size;
    searches_[k].choose(prober_.probe(), &probe_residuals_[first], &probe_weights_[first],
                        options_.depth);
  });
}

// For one output and part: takes the last block's values off the residuals, and sums what is left
// in the cells of `questions`, if there are any.
void CellFit::sweep(Index task, const Question* questions, bool subtract) {
  const Index output = task / parts_.count(), part = task % parts_.count();
  const Index end = parts_.begin(part) + parts_.length(part);
  Lanes* values = values_.data() + output * kMostCells;
  LaneSums* sums = sums_.data() + task * kMostCells;
  std::fill_n(sums, layer_.cells(), LaneSums{});
  for (Index begin = parts_.begin(part); begin < end; begin += kRowsAtOnce) {
    const LaneRows rows = lane_rows(output, begin, std::min(kRowsAtOnce, end - begin));
    Bin* last = &cells_[output * rows_ + begin];
    if (!questions) {
      rows.subtract(values, last);
      continue;
    }
    Bin cells[kRowsAtOnce];
    in_bins(questions, options_.depth, [&](Index column) {
      return table_.bins(column);
    }).find_cells(begin, rows.count, cells);
    if (subtract) {
      rows.subtract_and_sum(values, last, cells, sums);
    } else {
      rows.sum_by(cells, sums);
    }
    std::copy_n(cells, rows.count, last);
  }
}

void CellFit::solve(Index output, const QuestionSearch& block, float* mean_values) {
  Lanes* values = values_.data() + output * kMostCells;
  solve_cells(sums_.data() + output * parts_.count() * kMostCells, parts_.count(), layer_.cells(),
              {float(options_.rate), float(options_.ridge), float(options_.caution)}, values);
  for (Index cell = 0; cell < layer_.cells(); ++cell) mean_values[cell] = mean_of(values[cell]);
  float* probe = &probe_residuals_[output * block.cells.size()];
  for (const Bin cell : block.cells) *probe++ -= mean_values[cell];
}

int CellFit::sweep_threads() const {
  return runtime_.threads_for(outputs_ * parts_.count(), 200.0 * rows_ * outputs_);
}

void CellFit::add_block(const QuestionSearch& block, bool follows_another) {
  runtime_.run(sweep_threads(), outputs_ * parts_.count(),
               [&](Index task, int) { sweep(task, block.questions, follows_another); });
  const std::size_t first = layer_.values.size();
  layer_.values.resize(first + outputs_ * layer_.cells());
  runtime_.run(runtime_.threads_for(outputs_, 3e4 * outputs_), outputs_,
               [&](Index k, int) { solve(k, block, &layer_.values[first + k * layer_.cells()]); });
  for (Index level = 0; level < options_.depth; ++level) {
    const Question question = block.questions[level];
    layer_.inputs.push_back(table_.source(question.column));
    layer_.thresholds.push_back(table_.cuts(question.column)[question.cut]);
  }
  prober_.count(block, options_.depth);
}

void CellFit::add_blocks(Index count) {
  for (Index added = 0; added < count; ++added) {
    const Index turn = added % options_.together;
    if (turn == 0) choose_blocks(std::min(options_.together, count - added));
    add_block(searches_[turn], added > 0);
  }
  runtime_.run(sweep_threads(), outputs_ * parts_.count(),
               [&](Index task, int) { sweep(task, nullptr, true); });
}

// A block whose cells are a category's levels. Its rate is that which suits the rows left out, so
// a meaningless category adds nothing.
void CellFit::add_levels(const CodedColumn& column, Index output, Matrix& totals) {
  const Buffer<LaneSums> sums(column.levels + 1);
  const Buffer<Lanes> space(column.levels + 1);
  std::fill_n(sums.data(), column.levels + 1, LaneSums{});
  const LaneRows rows = lane_rows(output, 0, rows_);
  // Both start one place on, so that the code -1 has a place.
  rows.sum_by(column.codes.data(), sums.data() + 1);
  Lanes* values = space.data() + 1;
  values[-1] = Lanes{};
  for (Index level = 0; level < column.levels; ++level) {
    values[level] = sums.data()[level + 1].pull / (sums.data()[level + 1].weight + kLevelRidge);
  }
  double agreement = 0, size = 0, chance = 0;
  for (Index i = 0; i < rows_; ++i) {
    const double value = values[column.codes[i]][folds_[i]];
    const double product = rows.weights[i] * value * rows.residuals[i][folds_[i]];
    agreement += product;
    chance += product * product;
    size += rows.weights[i] * value * value;
  }
  agreement -= std::sqrt(2 * chance);  // its standard error: each pair of rows counts twice
  if (!(agreement > 0)) return;
  const float rate = std::min(static_cast<float>(agreement / size), kMostLevelRate);
  for (Index level = 0; level < column.levels; ++level) {
    totals(level, output) += mean_of(values[level] *= rate);
  }
  rows.subtract(values, column.codes.data());
}

void CellFit::end_round() {
  const std::vector<Index>& spoiled = choosers_.empty() ? prober_.probe().rows : choosers_;
  enum { kError, kVariance, kSpoiled, kByFold, kSums = kByFold + kFolds };
  const auto add_gains = [&](Index begin, Index end, double* sums) {
    for (Index k = 0; k < outputs_; ++k) {
      const Lanes* lanes = residuals(k);
      const float *row_weights = weights(k), *before = &before_[k * rows_];
      const auto gain_of = [&](Index i) {
        const float after = lanes[i][folds_[i]];
        return row_weights[i] * (before[i] - after) * (before[i] + after);
      };
      double error = 0, variance = 0, spoiled_gain = 0;
      for (Index i = begin; i < end; ++i) {
        const double gain = gain_of(i);
        error += row_weights[i] * before[i] * before[i];
        variance += gain * gain;
        sums[kByFold + folds_[i]] += gain;
        left_out_(k, i) += before[i] - lanes[i][folds_[i]];
      }
      auto row = std::lower_bound(spoiled.begin(), spoiled.end(), begin);
      for (; row != spoiled.end() && *row < end; ++row) spoiled_gain += gain_of(*row);
      sums[kError] += error, sums[kVariance] += variance, sums[kSpoiled] += spoiled_gain;
    }
  };
  const std::vector<double> sums = sum_parts(runtime_, rows_, 100.0 * outputs_, kSums, add_gains);
  const std::vector<double> by_fold(sums.begin() + kByFold, sums.end());
  const double error = sums[kError], probe_gain = sums[kSpoiled];
  const double gain = std::accumulate(by_fold.begin(), by_fold.end(), 0.0);
  double gain_variance = sums[kVariance];
  // The probe's rows overstate the gain, since they chose the questions. The others understate it,
  // once they have chosen earlier ones. New rows then gain about the mean of the two.
  const double other_gain = (gain - probe_gain) * rows_ / (rows_ - spoiled.size());
  const double worn = !choosers_.empty() ? 0 : rounds() / (rounds() + kRoundsToWear);
  const double fair_gain = other_gain + worn / 2 * (gain - other_gain);
  // Rows of one block gain together, which only the differences between the folds show.
  double fold_variance = 0;
  for (const double part : by_fold) fold_variance += std::pow(part - gain / kFolds, 2);
  if (options_.blocked) gain_variance = std::max(gain_variance, fold_variance);
  const auto change = [&](double fall) {
    return error > 0 ? std::log(std::max(1 - fall / error, 0.1)) : 0;
  };
  const Round last = rounds_.empty() ? Round{0, 0, 0} : rounds_.back();
  rounds_.push_back({layer_.blocks(), last.log_error + change(fair_gain),
                     last.apparent_log_error + change(gain)});

  // A layer that is kept by chance adds more noise than any later round, so it must gain clearly.
  const double entry = best_rounds_ == 0 ? -change(2 * std::sqrt(gain_variance)) : 0;
  const double price = entry + options_.least_gain * (rounds() - best_rounds_);
  if (options_.patience > 0 && rounds_.back().log_error + price >= best_.log_error) return;
  best_ = rounds_.back();
  best_rounds_ = rounds();
  for_each_row(runtime_, left_out_.size(), 10,
               [&](Index at) { best_left_out_.data()[at] = left_out_.data()[at]; });
  best_levels_ = layer_.levels;
  keep_residuals();
}

void CellFit::keep_residuals() {
  best_residuals_.resize(options_.blocked ? outputs_ * rows_ : 0);
  for (std::size_t at = 0; at < best_residuals_.size(); ++at) {
    best_residuals_[at] = mean_of(residuals_.data()[at]);
  }
}

// Each level's mean residual, shrunk as far as levels differ no more than their noise explains.
void CellFit::add_known_levels(const CodedColumn& column, Index output, Matrix& totals) {
  float* residuals = &best_residuals_[output * rows_];
  std::vector<double> pulls(column.levels), counts(column.levels);
  double squares = 0, between = 0, total = 0, seen = 0;
  for (Index i = 0; i < rows_; ++i) {
    if (column.codes[i] < 0) continue;
    const double weight = weights(output)[i];
    pulls[column.codes[i]] += weight * residuals[i];
    counts[column.codes[i]] += weight;
    squares += weight * residuals[i] * residuals[i];
  }
  for (Index level = 0; level < column.levels; ++level) {
    if (!(counts[level] > 0)) continue;
    between += pulls[level] * pulls[level] / counts[level];
    total += counts[level], ++seen;
  }
  const double noise = (squares - between) / std::max(total - seen, 1.0);
  const double spread = (between - (seen + 2 * std::sqrt(2 * seen)) * noise) / total;
  if (!(spread > 0 && total > seen)) return;
  for (Index level = 0; level < column.levels; ++level) {
    totals(level, output) += pulls[level] /= counts[level] + noise / spread + 1e-9;
  }
  for (Index i = 0; i < rows_; ++i) {
    if (column.codes[i] >= 0) residuals[i] -= static_cast<float>(pulls[column.codes[i]]);
  }
}

bool CellFit::grow() {
  const Index count = std::min(options_.round_blocks, options_.most_blocks - layer_.blocks());
  if (count <= 0 || table_.columns() == 0 || rows_ < 2) return false;
  if (rounds() == 0) best_levels_ = layer_.levels, keep_residuals();
  begin_round();
  add_blocks(count);
  const int threads = runtime_.threads_for(outputs_, 200.0 * rows_ * outputs_ * coded_.size());
  runtime_.run(threads, outputs_, [&](Index k, int) {
    for (std::size_t j = 0; j < coded_.size(); ++j)
      add_levels(coded_[j], k, layer_.levels[j].values);
  });
  end_round();
  return layer_.blocks() < options_.most_blocks &&
         (options_.patience == 0 || rounds() - best_rounds_ < options_.patience);
}

CellFit::Result CellFit::finish() {
  layer_.inputs.resize(best_.blocks * layer_.depth);
  layer_.thresholds.resize(layer_.inputs.size());
  layer_.values.resize(best_.blocks * outputs_ * layer_.cells());
  layer_.levels.clear();
  for (std::size_t j = 0; j < best_levels_.size() && options_.blocked; ++j) {
    for (Index k = 0; k < outputs_; ++k) add_known_levels(coded_[j], k, best_levels_[j].values);
  }
  for (LevelTable& table : best_levels_) {
    if (!table.values.isZero(0)) layer_.levels.push_back(std::move(table));
  }
  const double excess = std::max(best_.log_error - best_.apparent_log_error, 0.0);
  return {std::move(layer_), std::move(best_left_out_), std::exp(excess / 2)};
}

CellFit::Result fit_cells(const Runtime& runtime, const BinnedTable& table,
                          const std::vector<CodedColumn>& coded, const Folds& folds,
                          const Matrix& targets, const Matrix& weights, const CellOptions& options,
                          Random& random) {
  CellFit fit(runtime, table, coded, folds, targets.rows(), options, random);
  for_each_row(runtime, targets.size(), 30, [&](Index at) {
    fit.residuals(0)[at] = static_cast<float>(targets.data()[at]) - Lanes{};
    fit.weights(0)[at] = static_cast<float>(weights.data()[at]);
  });
  while (fit.grow()) {
  }
  return fit.finish();
}

}  // namespace robustelm

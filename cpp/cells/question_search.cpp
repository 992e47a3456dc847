#include "cells/question_search.hpp"

namespace robustelm {
namespace {

constexpr double kSharpenedShare = 0.3, kFading = 0.8;
// Below 1, so that the strongest inputs don't take every trial.
constexpr double kMeritPower = 0.7;

}  // namespace

QuestionSearch::QuestionSearch(const BinnedTable& table, double ridge, Index sharpened,
                               std::uint64_t seed)
    : table_(table),
      ridge_(static_cast<float>(ridge)),
      sharpened_(sharpened),
      random_(seed),
      offers_(Vector::Zero(table.columns())),
      wins_(Vector::Zero(table.columns())),
      upper_(kMostCells * kTrials) {}

void QuestionSearch::probe(const std::vector<Index>& rows) {
  // Systematic sampling, so that an input that deserves a trial is sure to get one.
  const Vector merits =
      ((wins_.array() + 0.5) / (offers_.array() + 0.5 * kTrials)).pow(kMeritPower);
  const double step = merits.sum() / kTrials;
  double ticket = step * random_.uniform();
  for (Index trial = 0, column = 0; trial < kTrials; ++trial, ticket += step) {
    while (column + 1 < merits.size() && ticket >= merits[column]) ticket -= merits[column++];
    columns_[trial] = column;
    offers_[column] *= kFading, wins_[column] *= kFading;
  }

  rows_ = static_cast<Index>(rows.size());
  by_row_.resize(rows_ * kTrials);
  by_column_.resize(rows_ * kTrials);
  row_sums_.resize(rows_);
  for (int trial = 0; trial < kTrials; ++trial) {
    const Bin* bins = table_.bins(columns_[trial]);
    Bin* out = &by_column_[trial * rows_];
    for (Index i = 0; i < rows_; ++i) out[i] = bins[rows[i]];
  }
  for (Index i = 0; i < rows_; ++i) {
    for (int trial = 0; trial < kTrials; ++trial) {
      by_row_[i * kTrials + trial] = by_column_[trial * rows_ + i];
    }
  }
}

QuestionSearch::Best QuestionSearch::best_of(Index level, const float* bins, bool one_input,
                                             const float* cuts) {
  float gains[kTrials];
  TrialSplits{row_sums_.data(), cell_sums_.data(), cells_.data(), rows_, level, ridge_,
              noise_,           upper_.data()}
      .score(bins, one_input, cuts, gains);
  // Trials that differ by rounding alone split the probe alike, and the first of them wins.
  int best = 0;
  for (int trial = 1; trial < kTrials; ++trial) {
    if (gains[trial] > gains[best] + 1e-4f * (std::abs(gains[best]) + noise_)) best = trial;
  }
  return {best, static_cast<Bin>(cuts[best])};
}

QuestionSearch::Best QuestionSearch::best_input(Index level) {
  float cuts[kTrials];
  for (int trial = 0; trial < kTrials; ++trial) {
    // Half of the cuts lie beside a row, and half at any bin, which favours a thin tail.
    const Index count = table_.cuts(columns_[trial]).size(), kind = random_.below(4);
    const Index beside = by_column_[trial * rows_ + random_.below(rows_)] - kind;
    cuts[trial] = static_cast<float>(kind < 2 ? std::clamp<Index>(beside, 0, count - 1)
                                              : random_.below(count));
    ++offers_[columns_[trial]];
  }
  const Best best = best_of(level, by_row_.data(), false, cuts);
  ++wins_[columns_[best.trial]];
  return best;
}

// Tries cuts all along one input, and then those around the best.
QuestionSearch::Best QuestionSearch::best_cut(Index level, int trial, Bin start) {
  const Index count = table_.cuts(columns_[trial]).size();
  const float* bins = by_row_.data() + trial;
  const auto scan = [&](Index first, Index step) {
    float cuts[kTrials];
    for (int k = 0; k < kTrials; ++k) {
      cuts[k] = static_cast<float>(std::clamp<Index>(first + k * step, 0, count - 1));
    }
    return best_of(level, bins, true, cuts);
  };
  const Index step = ceil_div(count, kTrials);
  const Best coarse = scan(start % step, step);
  return step == 1 ? coarse : scan(coarse.cut - kTrials / 2, 1);
}

// `winner` is the lane of the last scan that has the sums for this question.
void QuestionSearch::split(Index level, int winner, int trial, Bin cut) {
  cell_sums_.resize(Index{2} << level);
  for (Index cell = (Index{1} << level) - 1; cell >= 0; --cell) {
    const float* sum = upper_.data() + cell * 2 * kTrials + winner;
    const Side whole = cell_sums_[cell], above{sum[0], sum[kTrials]};
    cell_sums_[2 * cell] = {whole.pull - above.pull, whole.weight - above.weight};
    cell_sums_[2 * cell + 1] = above;
  }
  split_cells(&by_column_[trial * rows_], cut, rows_, cells_.data());
}

void QuestionSearch::choose(const float* residuals, const float* weights, Index depth,
                            Question* questions) {
  const Eigen::Map<const Eigen::ArrayXf> r(residuals, rows_), w(weights, rows_);
  for (Index i = 0; i < rows_; ++i) row_sums_[i] = {w[i] * r[i], w[i]};
  // Eigen adds a plain Map in an order that depends on its address, and an expression in one order.
  const float weight = w.abs().sum();
  cell_sums_ = {{(w * r).sum(), weight}};
  noise_ = (w * r).square().sum() / std::max(weight, 1e-20f);
  cells_.assign(rows_, 0);
  const Index sharpened = random_.uniform() < kSharpenedShare ? sharpened_ : 0;
  for (Index level = 0; level < depth; ++level) {
    const Best input = best_input(level);
    const bool sharpen = level < sharpened && table_.cuts(columns_[input.trial]).size() > 1;
    const Best last = sharpen ? best_cut(level, input.trial, input.cut) : input;
    questions[level] = {static_cast<std::int32_t>(columns_[input.trial]), last.cut};
    split(level, last.trial, input.trial, last.cut);
  }
}

}  // namespace robustelm

#include "cells/question_search.hpp"

#include <numeric>

#include "runtime/row_loops.hpp"

namespace robustelm {
namespace {

// The weight of imaginary rows with residual 0 in each cell.
constexpr float kQuestionRidge = 5;
constexpr double kSharpenedShare = 0.3, kFading = 0.8;
// Below 1, so that the strongest inputs don't take every trial.
constexpr double kMeritPower = 0.7;

}  // namespace

void Prober::draw(const Runtime& runtime, std::vector<Index> rows, Random& random) {
  std::vector<double> merits;
  for (Index j = 0; j < table_.columns(); ++j)
    merits.push_back(std::pow((wins_[j] + 0.5) / (offers_[j] + 0.5 * kTrials), kMeritPower));
  // Systematic sampling, so that an input that deserves a trial is sure to get one.
  const double step = std::accumulate(merits.begin(), merits.end(), 0.0) / kTrials;
  double ticket = step * random.uniform();
  for (Index trial = 0, column = 0; trial < kTrials; ++trial, ticket += step) {
    while (column + 1 < table_.columns() && ticket >= merits[column]) ticket -= merits[column++];
    probe_.columns[trial] = column;
    offers_[column] *= kFading, wins_[column] *= kFading;
  }

  probe_.rows = std::move(rows);
  const Index size = probe_.size();
  probe_.by_row.resize(size * kTrials);
  probe_.by_column.resize(size * kTrials);
  for_each_part(runtime, size, 30 * kTrials, [&](Index begin, Index end) {
    const Index* chosen = probe_.rows.data();
    float* by_row = probe_.by_row.data();
    for (int trial = 0; trial < kTrials; ++trial) {
      const Bin* bins = table_.bins(probe_.columns[trial]);
      Bin* by_column = &probe_.by_column[trial * size];
      for (Index i = begin; i < end; ++i)
        by_row[i * kTrials + trial] = by_column[i] = bins[chosen[i]];
    }
  });
}

void Prober::count(const QuestionSearch& search, Index depth) {
  for (const Index column : probe_.columns) offers_[column] += depth;
  for (Index level = 0; level < depth; ++level) ++wins_[search.questions[level].column];
}

QuestionSearch::QuestionSearch(const BinnedTable& table, Index sharpened, std::uint64_t seed)
    : table_(table), sharpened_(sharpened), random_(seed), upper_(kMostCells * kTrials) {}

QuestionSearch::Best QuestionSearch::best_of(Index level, const float* bins, bool one_input,
                                             const float* cuts) {
  float gains[kTrials];
  TrialSplits{
      row_sums_.data(), cell_sums_.data(), cells.data(), probe_->size(), level, kQuestionRidge,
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
    const Index count = table_.cuts(probe_->columns[trial]).size(), kind = random_.below(4);
    const Index beside =
        probe_->by_column[trial * probe_->size() + random_.below(probe_->size())] - kind;
    cuts[trial] = static_cast<float>(kind < 2 ? std::clamp<Index>(beside, 0, count - 1)
                                              : random_.below(count));
  }
  return best_of(level, probe_->by_row.data(), false, cuts);
}

// Tries cuts all along one input, and then those around the best.
QuestionSearch::Best QuestionSearch::best_cut(Index level, int trial, Bin start) {
  const Index count = table_.cuts(probe_->columns[trial]).size();
  const float* bins = probe_->by_row.data() + trial;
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
  split_cells(&probe_->by_column[trial * probe_->size()], cut, probe_->size(), cells.data());
}

void QuestionSearch::choose(const Probe& probe, const float* residuals, const float* weights,
                            Index depth) {
  probe_ = &probe;
  row_sums_.resize(probe_->size());
  const Eigen::Map<const Eigen::ArrayXf> r(residuals, probe_->size()), w(weights, probe_->size());
  for (Index i = 0; i < probe_->size(); ++i) row_sums_[i] = {w[i] * r[i], w[i]};
  // Eigen adds a plain Map in an order that depends on its address, and an expression in one order.
  const float weight = w.abs().sum();
  cell_sums_ = {{(w * r).sum(), weight}};
  noise_ = (w * r).square().sum() / std::max(weight, 1e-20f);
  cells.assign(probe_->size(), 0);
  const Index sharpened = random_.uniform() < kSharpenedShare ? sharpened_ : 0;
  for (Index level = 0; level < depth; ++level) {
    const Best input = best_input(level);
    const bool sharpen = level < sharpened && table_.cuts(probe_->columns[input.trial]).size() > 1;
    const Best last = sharpen ? best_cut(level, input.trial, input.cut) : input;
    questions[level] = {static_cast<std::int32_t>(probe_->columns[input.trial]), last.cut};
    split(level, last.trial, input.trial, last.cut);
  }
}

}  // namespace robustelm

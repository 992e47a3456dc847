#include "auto/question_search.hpp"

namespace robustelm {
namespace {

// Rows that add to one sum wait for each other, so few cells each get several sums.
constexpr Index kLeastSums = 16, kMostSums = Index{1} << (kMostCellDepth - 1);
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
      upper_(kMostSums * 2 * kTrials) {}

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

template <class Bins>
QuestionSearch::Best QuestionSearch::best_of(Index level, const Bins& bins_of_row,
                                             const float* cuts) {
  const Index cells = Index{1} << level, sums = std::max(cells, kLeastSums);
  float* upper = upper_.data();
  std::fill_n(upper, sums * 2 * kTrials, 0.0f);
  const Trials cut = Trials::load(cuts);
  const Bin* cell_of = cells_.data();
  const Side* row_sums = row_sums_.data();
  for (Index i = 0, rows = rows_; i < rows; ++i) {
    float* sum = upper + (cell_of[i] + ((i << level) & (kLeastSums - 1))) * 2 * kTrials;
    const Trials above = exceeds(bins_of_row(i), cut);
    const Side row = row_sums[i];
    (Trials::load(sum) + above * row.pull).store(sum);
    (Trials::load(sum + kTrials) + above * row.weight).store(sum + kTrials);
  }
  for (Index at = cells * 2 * kTrials; at < sums * 2 * kTrials; ++at) {
    upper[at & (cells * 2 * kTrials - 1)] += upper[at];
  }

  // The fall in the squared error, less what noise alone would give each further cell.
  const Trials noise = noise_;
  Trials gain = 0.0f;
  for (Index cell = 0; cell < cells; ++cell) {
    const Trials pull = Trials::load(upper + cell * 2 * kTrials);
    const Trials weight = Trials::load(upper + cell * 2 * kTrials + kTrials);
    const Trials other_pull = cell_sums_[cell].pull - pull;
    const Trials other_weight = at_least(cell_sums_[cell].weight - weight, 0.0f);
    gain = gain + (pull * pull - noise * weight) / (weight + ridge_) +
           (other_pull * other_pull - noise * other_weight) / (other_weight + ridge_);
  }
  float gains[kTrials];
  gain.store(gains);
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
  const float* bins = by_row_.data();
  const Best best =
      best_of(level, [bins](Index i) { return Trials::load(bins + i * kTrials); }, cuts);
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
    return best_of(level, [bins](Index i) { return Trials(bins[i * kTrials]); }, cuts);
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
  const Bin* __restrict bins = &by_column_[trial * rows_];
  Bin* __restrict cells = cells_.data();
  for (Index i = 0, rows = rows_; i < rows; ++i) cells[i] += cells[i] + (bins[i] > cut);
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

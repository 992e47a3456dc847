// Which law of the noise, and which kinds of error, an ErrorFit should have.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "likelihood/error_fit.hpp"

namespace robustelm {
namespace {

// A kind is let in if it gains this much log-likelihood, and stays while its rows are on average
// at least this likely to be wrong.
constexpr double kLeastKindGain = 6, kLeastKindGainPerRow = 1e-3, kLeastClarity = 0.5;
// Copies can be found only where predictions vary by this many spreads of the noise.
constexpr double kLeastSignal = 2;
constexpr double kLeastLawGain = 2, kLeastKindRows = 3;
// A gap below a range of amounts must gain this much log-likelihood. Those tried are these parts of
// the largest amount.
constexpr double kLeastGapGain = 3, kLeastGapGainPerError = 0.01, kLeastGapRows = 10;
// In spreads of the noise: a gap so wide can't be mistaken.
constexpr double kPlainGap = 6;
constexpr double kTrialGaps[] = {0.15, 0.3, 0.5, 0.7};

struct Admixture {
  double share, log_likelihood;
};

// The share, from a first guess, at which the density `added` is best mixed into `others`.
template <class Others>
Admixture admix(const Array& added, const Others& others, const Array& weights, double share,
                int steps) {
  for (int step = 0; step < steps; ++step) {
    share = weighted_mean(share * added / (share * added + (1 - share) * others), weights);
    share = std::clamp(share, 1e-9, kMostErrors);
  }
  return {share, (weights * (share * added + (1 - share) * others).log()).sum()};
}

}  // namespace

// Each law gets the share of errors that suits it, or the present one would always win.
void ErrorFit::try_laws() {
  const Array wrong = (total_ - densities_.sound) / model_.error_share();
  const auto merit = [&](const Array& sound) {
    const double share = model_.error_share();
    return admix(wrong, Array(sound / (1 - share)), weights_, share, 3).log_likelihood;
  };
  double best = merit(densities_.sound) + kLeastLawGain;
  ErrorModel trial = model_;
  trial.shares.tail(kErrorKinds - kRaised) = 0;  // they needn't be worked out again
  const double restored = (1 - model_.error_share()) / (1 - trial.error_share());
  for (const LawPointer& law : model_.law->neighbours()) {
    trial.law = law;
    law->describe(outlook_);
    const double found = merit(restored * plausible_ * trial.densities(outlook_, y_).sound);
    if (found > best) std::tie(best, model_.law) = std::pair(found, law);
  }
  model_.law->describe(outlook_);
}

// Amounts too small to see fit the targets about as well whether they are there or not. They are
// taken to be there, unless the targets show a gap between the noise and the errors.
void ErrorFit::try_gap(Index kind) {
  const double errors = model_.shares[kind] * weights_.sum(), gap = model_.amounts(kind).low;
  if (errors < kLeastGapRows || gap > kPlainGap * usual_noise()) return;
  const double price = kLeastGapGain + kLeastGapGainPerError * errors;
  gap > 0 ? try_closing_gap(kind, price) : try_opening_gap(kind, price);
}

void ErrorFit::try_opening_gap(Index kind, double price) {
  const double share = model_.shares[kind];
  const Eigen::ArrayXXd masses = model_.atom_masses(outlook_);
  const Array others = (total_ - share * densities_.kinds.col(kind)) / (1 - share);
  const Array by_grid = model_.grid.chances(off_grid_, model_.grid.wrong_off);
  Range& amounts = model_.amounts(kind);
  double best =
      admix(densities_.kinds.col(kind), others, weights_, share, 2).log_likelihood + price;
  for (const double part : kTrialGaps) {
    const Range trial{part * amounts.high, amounts.high};
    const Array density = by_grid * model_.shifted_density(outlook_, masses, values_, trial,
                                                           kind == kRaised ? 1 : -1);
    const Admixture found = admix(density, others, weights_, share * (1 - part), 2);
    if (found.log_likelihood < best - 2 * price) break;  // a wider one would be worse still
    if (found.log_likelihood <= best) continue;
    best = found.log_likelihood;
    amounts = trial;
    model_.shares[kind] = found.share;
  }
  if (amounts.low == 0) return;
  cap_shares();
  judge();
}

// The law has widened to fill the gap, so it gets a few steps to draw back.
void ErrorFit::try_closing_gap(Index kind, double price) {
  ErrorFit closed = *this;
  Range& amounts = closed.model_.amounts(kind);
  closed.model_.shares[kind] *= amounts.high / amounts.length();
  amounts.low = 0;
  closed.cap_shares();
  closed.judge();
  for (int count = 0; count < 2; ++count) closed.step();
  if ((log_likelihood() - closed.log_likelihood()) * weights_.sum() < price)
    *this = std::move(closed);
}

// A kind that isn't clearly there has no share at all. Most kinds depend on where 0 lies, and
// without them the fit doesn't.
void ErrorFit::try_kinds() {
  learn_copies();
  learn_missed();
  judge(true);
  const Array sound = weights_ * beliefs_;
  const double signal = std::sqrt(
      weighted_mean((outlook_.level - weighted_mean(outlook_.level, sound)).square(), sound));
  const bool copies_show =
      signal > kLeastSignal * weighted_mean((outlook_.below + outlook_.above) / 2, sound);
  const double rows = weights_.sum();
  for (Index kind = kRaised; kind < kErrorKinds; ++kind) {
    double& share = model_.shares[kind];
    const double before = share;
    const Array ratios = densities_.kinds.col(kind) / total_;
    if (share == 0 && (kind != kCopied || copies_show) && (weights_ * ratios).sum() > rows) {
      const auto [trial, gain] = admix(ratios, 1.0, weights_, 0.02, 4);
      if (gain > kLeastKindGain + kLeastKindGainPerRow * rows) share = std::min(trial, 0.2);
    }
    if (share == 0) continue;
    const Array total = total_ + (share - before) * densities_.kinds.col(kind);
    const Array doubted = weights_ * share * densities_.kinds.col(kind) / total;
    if (doubted.sum() < kLeastKindRows ||
        weighted_mean(1 - densities_.sound / total, doubted) < kLeastClarity)
      share = 0;
    if (share > before) total_ = total;
  }
  cap_shares();
  judge();
}

}  // namespace robustelm

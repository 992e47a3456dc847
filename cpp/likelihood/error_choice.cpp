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

}  // namespace

// Each law gets the share of errors that suits it, or the present one would always win.
void ErrorFit::try_laws() {
  const Array wrong = (total_ - densities_.sound) / model_.error_share();
  const auto merit = [&](const Array& sound) {
    double share = model_.error_share();
    const Array density = sound / (1 - share);
    for (int step = 0; step < 3; ++step) {
      share = weighted_mean(share * wrong / (share * wrong + (1 - share) * density), weights_);
      share = std::clamp(share, 1e-9, kMostErrors);
    }
    return (weights_ * (share * wrong + (1 - share) * density).log()).sum();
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

// A kind that isn't clearly there has no share at all. Most kinds depend on where 0 lies, and
// without them the fit doesn't.
void ErrorFit::try_kinds() {
  learn_copies();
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
      double trial = 0.02;
      for (int step = 0; step < 4; ++step) {
        trial = weighted_mean(trial * ratios / (trial * ratios + 1 - trial), weights_);
      }
      const double gain = (weights_ * (trial * ratios + 1 - trial).log()).sum();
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

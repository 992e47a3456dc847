// The first fit of an output's error model. Its likelihood has several peaks, so it is started from
// other beliefs wherever the first ones may have misled it.
#include "data/selection.hpp"
#include "objective/output.hpp"

namespace robustelm {
namespace {

constexpr Index kRowsPerKnot = 150, kMostKnots = 12;
constexpr int kFirstErrorSteps = 3;
// An atom can be a placeholder only if it is far from what this share of the rows could have.
constexpr double kLeastFarShare = 0.5;

// On fewer rows, the likeliest of several starts is so by chance.
constexpr std::size_t kLeastRowsToRestart = 50;
// Another start must gain this much log-likelihood, and this much more for each further error.
constexpr double kLeastStartGain = 2, kPriceOfErrors = 0.05;
// Shares of the rows: errors worth a second look, and errors too many to have missed others.
constexpr double kSomeErrors = 0.02, kManySettledErrors = 0.25;
// By this share of the rows, a second opinion must see more errors.
constexpr double kLeastDisagreement = 0.05;
// Above the second, most targets are equal or only a few stand apart, and the skew says nothing.
constexpr double kLeastSkew = 0.1, kMostSkew = 0.7;
// The share of the rows on the short side that a start from a skew believes.
constexpr double kShortSide = 0.65;

// From -1 to 1, by the outer tenths and the median.
double skew_of(const Vector& values) {
  const double low = quantile(values, {}, 0.1), high = quantile(values, {}, 0.9);
  return (high + low - 2 * quantile(values, {}, 0.5)) / (high - low);
}

ErrorFit fit_from(const Output& output, const std::vector<Index>& rows, const Array& beliefs) {
  ErrorFit fit = output.error_fit(rows);
  fit.start(beliefs, std::clamp<Index>(rows.size() / kRowsPerKnot, 2, kMostKnots));
  for (int step = 0; step < kFirstErrorSteps; ++step) fit.step();
  for (std::size_t k = 0; k < output.errors.atoms.size(); ++k) {
    const double share = (output.y(rows) == output.errors.atoms[k].value).cast<double>().mean();
    if (!output.predictable[k] && share <= kMostPlaceholders &&
        fit.farness(k).mean() >= kLeastFarShare) {
      fit.doubt(k);
    }
  }
  fit.revise(kFirstErrorSteps);
  return fit;
}

}  // namespace

void Output::start_errors(const std::vector<Index>& rows, const Array& second_opinion) {
  errors.knots.resize(0);
  for (Atom& atom : errors.atoms) atom.doubted = false;
  ErrorFit best = fit_from(*this, rows, beliefs(rows));
  const auto share = [&] { return best.model().error_share(); };
  const auto is_unclear = [&] { return best.clarity() < kSureClarity; };
  const auto try_start = [&](const Array& first_beliefs) {
    if (rows.size() < kLeastRowsToRestart) return;
    ErrorFit other = fit_from(*this, rows, first_beliefs);
    const double price = kPriceOfErrors * (other.model().error_share() - share());
    if (other.log_likelihood() - price > best.log_likelihood() + kLeastStartGain / rows.size())
      best = std::move(other);
  };

  if (second_opinion.size() > 0 && 1 - second_opinion.mean() > share() + kLeastDisagreement)
    try_start(second_opinion);

  // Unclear errors may be no errors.
  if (share() > kSomeErrors && is_unclear()) try_start(Array::Ones(rows.size()));

  // Targets off the grid may be errors that have passed for noise.
  const Array off = errors.grid.off(y(rows));
  if (best.model().grid.sound_off > kSomeErrors && errors.grid.step > 0 && off.mean() < 0.5)
    try_start(1 - off);

  // So may the long side of skewed residuals.
  const Vector gaps = errors.scaled(y(rows)) - errors.scaled(means_of(link, scores(rows)));
  const double skew = skew_of(gaps);
  if (std::abs(skew) > kLeastSkew && std::abs(skew) < kMostSkew && share() < kManySettledErrors &&
      (share() < kSomeErrors || is_unclear())) {
    const Vector outward = skew > 0 ? gaps : -gaps;
    try_start((outward.array() < quantile(outward, {}, kShortSide)).cast<double>());
  }
  log_likelihood = best.log_likelihood();
  errors = best.model();
}

}  // namespace robustelm

#include "auto/output.hpp"

#include "kernels/selection.hpp"

namespace robustelm {
namespace {

constexpr Index kRowsPerKnot = 150, kMostKnots = 12;
// An atom can be a placeholder only if it is far from what this share of the rows could have.
constexpr double kLeastFarShare = 0.5, kMostPlaceholderShare = 0.43;
constexpr double kLeastOffGrid = 0.02, kLeastDisagreement = 0.05;
constexpr double kLeastSkew = 0.1, kMostSkew = 0.7, kMostSettledErrors = 0.25, kSureClarity = 0.8;
constexpr double kPriceOfErrors = 0.05, kLeastStartGain = 2;
constexpr double kBulkShare = 0.995, kFurthestPull = 2;
// On fewer rows, the likeliest of several starts is so by chance.
constexpr std::size_t kLeastRowsToRestart = 50;
constexpr double kToleratedLack = 0.01;
constexpr int kFirstErrorSteps = 3;

Array widening_of(const Array& log_spreads, const Array& leverages) {
  return log_spreads.exp() * (1 + leverages).sqrt();
}

}  // namespace

Output::Output(OutputPlan plan, Array targets, Array row_weights, double weight_factor)
    : OutputPlan(std::move(plan)),
      y(std::move(targets)),
      weights(std::move(row_weights)),
      plausible(Array::Ones(y.size())),
      scores(Array::Zero(y.size())),
      leverages(scores),
      log_spreads(scores),
      beliefs(plausible) {
  if (exposure_per_weight == 0) return;
  exposure = weights * (exposure_per_weight / weight_factor);
  errors.usual_exposure = exposure.mean();
}

Forecast Output::forecast() const {
  return {means_of(link, scores), widening_of(log_spreads, leverages), exposure};
}

Forecast Output::forecast(const std::vector<Index>& rows) const {
  return {means_of(link, scores(rows)), widening_of(log_spreads(rows), leverages(rows)),
          exposure.size() > 0 ? Array(exposure(rows)) : Array()};
}

ErrorFit Output::error_fit(const std::vector<Index>& rows) const {
  // An exposure is already in a count's law, so it doesn't weigh the row as well.
  const Array counts = exposure.size() > 0 ? Array(Array::Ones(rows.size())) : Array(weights(rows));
  return {errors, forecast(rows), y(rows), counts / counts.mean(), plausible(rows)};
}

void Output::start_errors(const std::vector<Index>& rows, const Array& second_opinion) {
  const Index knots = std::clamp<Index>(rows.size() / kRowsPerKnot, 2, kMostKnots);
  errors.knots.resize(0);
  for (Atom& atom : errors.atoms) atom.doubted = false;
  const auto fit_from = [&](const Array& first_beliefs) {
    ErrorFit fit = error_fit(rows);
    fit.start(first_beliefs, knots);
    for (int step = 0; step < kFirstErrorSteps; ++step) fit.step();
    for (std::size_t k = 0; k < errors.atoms.size(); ++k) {
      const double share = (y(rows) == errors.atoms[k].value).cast<double>().mean();
      if (!predictable[k] && share <= kMostPlaceholderShare &&
          fit.farness(k).mean() >= kLeastFarShare) {
        fit.doubt(k);
      }
    }
    fit.revise(kFirstErrorSteps);
    return fit;
  };
  ErrorFit best = fit_from(beliefs(rows));
  const auto share = [&] { return best.model().error_share(); };
  const auto try_start = [&](const Array& first_beliefs) {
    if (rows.size() < kLeastRowsToRestart) return;
    ErrorFit other = fit_from(first_beliefs);
    const double price = kPriceOfErrors * (other.model().error_share() - share());
    if (other.log_likelihood() - price > best.log_likelihood() + kLeastStartGain / rows.size())
      best = std::move(other);
  };
  if (second_opinion.size() > 0 && 1 - second_opinion.mean() > share() + kLeastDisagreement)
    try_start(second_opinion);
  // Errors that are hard to tell from the noise may be no errors.
  if (share() > kLeastOffGrid && best.clarity() < kSureClarity) try_start(Array::Ones(rows.size()));
  // Many errors that overlap the sound targets can pass for noise, unless they are off the grid,
  const Array off = errors.grid.off(y(rows));
  if (best.model().grid.sound_off > kLeastOffGrid && errors.grid.step > 0 && off.mean() < 0.5)
    try_start(1 - off);
  // or are all on one side of it.
  const Array gaps = errors.scaled(y(rows)) - errors.scaled(means_of(link, scores(rows)));
  const Vector sizes = gaps;
  const double low = quantile(sizes, {}, 0.1), middle = quantile(sizes, {}, 0.5),
               high = quantile(sizes, {}, 0.9);
  const double skew = (high + low - 2 * middle) / (high - low);
  // Where most targets are equal, or only a few stand apart, the skew says nothing.
  const bool skewed = std::abs(skew) > kLeastSkew && std::abs(skew) < kMostSkew;
  if (skewed && share() < kMostSettledErrors &&
      (share() < kLeastOffGrid || best.clarity() < kSureClarity)) {
    const Vector outward = skew > 0 ? sizes : -sizes;
    try_start((outward.array() < quantile(outward, {}, 0.65)).cast<double>());
  }
  log_likelihood = best.log_likelihood();
  errors = best.model();
}

void Output::revise_errors(const std::vector<Index>& rows, bool moved) {
  ErrorFit fit = error_fit(rows);
  if (moved) fit.follow(beliefs(rows));
  fit.step();
  fit.revise(1);
  errors = fit.model();
  log_likelihood = fit.log_likelihood();
}

void Output::believe(const Runtime& runtime) {
  beliefs = plausible * errors.beliefs(runtime, forecast(), y);
  if (beliefs.maxCoeff() < 0.01) beliefs = plausible;  // a fit needs some rows
}

double Output::balance() {
  const Array sound = (beliefs > kLeastBelieved).select(weights * beliefs, 0.0);
  const auto mean = [&](const Array& values) {
    return (sound * errors.scaled(values)).sum() / sound.sum();
  };
  const double observed = mean(y), predicted = mean(means_of(link, scores));
  if (link.power > 1) {
    if (observed / predicted > 0) link.unit *= std::clamp(observed / predicted, 0.5, 2.0);
    return 0;
  }
  const double lack = (observed - predicted) * errors.unit;
  if (link.low != 0 ||
      !(std::abs(lack) > kToleratedLack * (errors.origin + errors.unit * observed)))
    return 0;
  scores += lack;
  return lack;
}

ErrorModel Output::conclude(const std::vector<Index>& rows, double optimism) {
  revise_errors(rows);
  return error_fit(rows).calibrated(optimism);
}

// A few sound rows far beyond all the others would cost the fit more in noise than they take off
// its bias, which `balance` mends.
WorkingRows Output::working() const {
  WorkingRows rows = linearise(link, y, scores, beliefs);
  const double signal = quantile(scores, {}, 0.9) - quantile(scores, {}, 0.1);
  const double reach =
      std::max(kFurthestPull * quantile(rows.residuals.abs(), {}, kBulkShare), signal / 4);
  if (reach > 0) rows.residuals = rows.residuals.max(-reach).min(reach);
  return rows;
}

}  // namespace robustelm

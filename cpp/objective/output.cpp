#include "objective/output.hpp"

#include "data/selection.hpp"

namespace robustelm {
namespace {

// A residual pulls at most this many times as hard as the largest among this share of the rows.
constexpr double kFurthestPull = 2, kBulkShare = 0.995;
// Predictions may fall short of the targets' total by this share before they are shifted.
constexpr double kToleratedLack = 0.01;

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
  return {errors,          forecast(rows),
          y(rows),         counts / counts.mean(),
          plausible(rows), vouched.size() > 0 ? Array(vouched(rows)) : Array()};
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
  if (vouched.size() > 0) beliefs = beliefs.max(vouched);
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

#include "auto/output.hpp"

#include "auto/knob.hpp"

namespace robustelm {
namespace {

constexpr Index kRowsPerKnot = 150, kMostKnots = 12;
// An atom can be a placeholder only if it is far from what this share of the rows could have.
constexpr double kLeastFarShare = 0.5, kMostPlaceholderShare = 0.43;
constexpr int kFirstErrorSteps = 3;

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
  return {means_of(link, scores), log_spreads.exp() * (1 + leverages).sqrt(), exposure};
}

ErrorFit Output::error_fit(const std::vector<Index>& rows) const {
  const Forecast part{means_of(link, scores(rows)), Array(log_spreads(rows)).exp() * (1 + Array(leverages(rows))).sqrt(),
                      exposure.size() > 0 ? Array(exposure(rows)) : Array()};
  // An exposure is already in a count's law, so it doesn't weigh the row as well.
  const Array counts = exposure.size() > 0 ? Array(Array::Ones(rows.size())) : Array(weights(rows));
  return {errors, part, y(rows), counts / counts.mean(), plausible(rows)};
}

void Output::start_errors(const std::vector<Index>& rows) {
  const Index knots = std::clamp<Index>(rows.size() / kRowsPerKnot, 2, kMostKnots);
  errors.knots.resize(0);
  for (Atom& atom : errors.atoms) atom.doubted = false;
  ErrorFit fit = error_fit(rows);
  fit.start(beliefs(rows), knots);
  for (int step = 0; step < kFirstErrorSteps; ++step) fit.step();
  for (std::size_t k = 0; k < errors.atoms.size(); ++k) {
    const double share = (y(rows) == errors.atoms[k].value).cast<double>().mean();
    if (!predictable[k] && share <= kMostPlaceholderShare && fit.farness(k).mean() >= kLeastFarShare) {
      fit.doubt(k);
    }
  }
  fit.revise(kFirstErrorSteps);
  errors = fit.model();
  log_likelihood = fit.log_likelihood();
}

void Output::revise_errors(const std::vector<Index>& rows, int steps) {
  ErrorFit fit = error_fit(rows);
  fit.step();
  fit.revise(steps);
  errors = fit.model();
  log_likelihood = fit.log_likelihood();
}

void Output::believe(const Runtime& runtime) {
  beliefs = plausible * errors.beliefs(runtime, forecast(), y);
  if (beliefs.maxCoeff() < 0.01) beliefs = plausible;  // a fit needs some rows
}

void Output::balance() {
  if (link.power == 1) return;
  const Array sound = weights * (beliefs > 1e-4).select(beliefs, 0.0);
  const double ratio = (sound * errors.scaled(y)).sum() / (sound * errors.scaled(means_of(link, scores))).sum();
  if (ratio > 0) link.unit *= std::clamp(ratio, 0.5, 2.0);
}

WorkingRows Output::working() const { return linearise(link, y, scores, beliefs, log_spreads.exp()); }

}  // namespace robustelm

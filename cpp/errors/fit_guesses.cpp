// The first guesses of what a Fit's steps then improve.

#include "errors/fit.hpp"

namespace robustelm::errors {
namespace {

// In usual misses. Amounts that never exceed this are noise.
constexpr double kLeastLimit = 3;

}  // namespace

// An atom starts as sound where it is believed and near.
void Fit::guess_rates(const Values& beliefs) {
  Mixture& m = mixture_;
  m.rates.assign((m.atoms() + 1) * levels(), 0.3);
  for (Index i = 0; i < rows(); ++i) {
    const Row& row = rows_[i];
    const double count = targets_.counts[i];
    row.level.add(count * amounts_[i], &m.rates[m.atoms() * levels()]);
    if (row.atom < 0) continue;
    const double doubt = row.atom == m.axis.majority ? 0 : 1 - row.tolerance * beliefs[i];
    row.level.add(count * (1.05 - doubt), &m.rates[row.atom * levels()]);
    m.weights[kPlaceholders + row.atom] += count * doubt / total_;
  }
  for (Index k = 0; k < levels(); ++k) {
    double sum = 0;
    for (Index j = k; j < size_of(m.rates); j += levels()) sum += m.rates[j];
    for (Index j = k; j < size_of(m.rates); j += levels()) m.rates[j] /= sum;
  }
}

// From moments, for this T. Returns the log-likelihood, roughly and up to a constant.
double Fit::guess_law(const Values& bend_weights) {
  Mixture& m = mixture_;
  bend_weights_ = bend_weights;
  m.shifts.assign(levels(), 0), m.scales.assign(levels(), 0);
  set_parameters(parameters());
  Values gaps(rows()), counts(levels(), 1);
  double merit = 0;
  for (Index i = 0; i < rows(); ++i) {
    const Row& row = rows_[i];
    const double weight = targets_.counts[i] * amounts_[i];
    const double low = row.low.of(m.latents), high = row.high.of(m.latents);
    gaps[i] = (low + high) / 2 - row.centre.of(m.latents);
    row.level.add(weight * gaps[i], m.shifts.data());
    row.level.add(weight, counts.data());
    if (weight > 0) merit += weight * std::log(high - low + 1e-300);
  }
  for (Index k = 0; k < levels(); ++k) {
    m.shifts[k] /= counts[k];
    const auto latent = [&](double away) {
      return Place::among(m.axis.knots, m.levels[k] + m.offsets[k] + away).of(m.latents);
    };
    m.scales[k] = latent(m.misses[k]) - latent(0);  // of one imaginary row
  }
  for (Index i = 0; i < rows(); ++i) {
    const Row& row = rows_[i];
    const double size = std::abs(gaps[i] - row.level.of(m.shifts)) / row.widening;
    row.level.add(targets_.counts[i] * amounts_[i] * size, m.scales.data());
  }
  for (Index k = 0; k < levels(); ++k) {
    m.scales[k] = 0.7 * m.scales[k] / counts[k] + 1e-12;
    merit -= (counts[k] - 1) * std::log(m.scales[k]);
  }
  return merit - law_penalty(nullptr, nullptr);
}

// A weight of 0 would stay 0, so each component gets some, from the doubtful rows that it covers.
void Fit::seed_errors(const Values& doubts, double share) {
  Mixture& m = mixture_;
  Values seeds(kComponents);
  for (Index i = 0; i < rows(); ++i) {
    const Row& row = rows_[i];
    for (int t = 0; t < Row::kCopyTerm && row.far > 0; ++t) {
      if (row.chances[t] > 0) seeds[row.components[t]] += targets_.counts[i] * row.far * doubts[i];
    }
  }
  double usual = 0;
  for (Index k = 0; k < levels(); ++k) usual += m.misses[k] * level_rows_[k] / total_;
  for (Index j = 0; j < kLimits && m.limit(j) < kLeastLimit * usual; ++j) {
    for (const Index first : {kRaised, kLowered}) seeds[first + j] = m.weights[first + j] = 0;
  }
  const double factor = 0.8 * share / (sum_of(seeds) + 1e-9);
  for (double& seed : seeds) seed *= factor;
  seeds[kCopied] = std::max(0.2 * share, kRevived);
  seeds[kWild] = 0.1 / (total_ + 10);
  for (Index i = 0; i < rows(); ++i) {
    const Row& row = rows_[i];
    if (row.atom >= 0 && row.atom != m.axis.majority)
      seeds[kPlaceholders + row.atom] += 0.1 * row.far * targets_.counts[i] / total_;
  }
  for (Index j = 0; j < kComponents; ++j) m.weights[j] = std::max(m.weights[j], seeds[j]);
  limit_share();
}

}  // namespace robustelm::errors

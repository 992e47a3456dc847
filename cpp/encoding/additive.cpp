#include "encoding/additive.hpp"

#include <cmath>
#include <cstdlib>

namespace robustelm {
namespace {

// In rows: how firmly a level's effect is held at 0, and a bin's at that of its neighbour.
constexpr double kLevelPrior = 5, kNeighbourPrior = 200;
constexpr Index kRowsForMixture = 2048;
constexpr int kMixtureRounds = 12;

// Turns the sums of the residuals into effects, and returns about how many of those are free.
double solve_effects(const Factor& factor, const std::vector<double>& totals,
                     std::vector<double>& sums) {
  const Index chained = factor.ordered ? factor.levels - 1 : 0;
  double freedom = 0, weight = 0;
  for (Index k = chained; k < factor.levels; ++k) {
    sums[k] /= totals[k] + kLevelPrior;
    freedom += totals[k] / (totals[k] + kLevelPrior);
  }
  if (chained == 0) return freedom;
  // The tridiagonal system of a penalty on the squared steps.
  std::vector<double> ratios(chained);
  for (Index k = 0; k < chained; ++k) {
    const double pull = k == 0 ? 1e-6 : kNeighbourPrior * (1 - ratios[k - 1]);
    const double pivot = totals[k] + pull + (k + 1 < chained ? kNeighbourPrior : 0);
    ratios[k] = kNeighbourPrior / pivot;
    sums[k] = (sums[k] + (k == 0 ? 0 : kNeighbourPrior * sums[k - 1])) / pivot;
    weight += totals[k];
  }
  for (Index k = chained - 2; k >= 0; --k) sums[k] += ratios[k] * sums[k + 1];
  const double reach = 2 * std::sqrt(kNeighbourPrior * weight / chained) + 1e-6;
  for (Index k = 0; k < chained; ++k) freedom += totals[k] / (totals[k] + reach);
  return freedom;
}

struct SoundLine {
  double intercept = 0, slope = 1, variance = 1, wrong = 0.2;

  // Sound targets follow Student's t with 7 degrees of freedom, and wrong ones the standard normal.
  // Returns the probability of the first, and sets the weight that the t gives the row.
  double probability(double target, double expected, double& pull) const {
    const double miss = target - intercept - slope * expected;
    const double tail = 1 / (1 + miss * miss / (7 * variance));
    const double sound = (1 - wrong) * 0.385 * tail * tail * tail * tail / std::sqrt(variance);
    pull = 8.0 / 7 * tail;
    return sound / (sound + wrong * 0.399 * std::exp(-0.5 * std::min(target * target, 16.0)));
  }
};

}  // namespace

Additive::Additive(std::vector<Factor> factors, Index rows)
    : factors_(std::move(factors)), fitted_(rows) {
  for (const Factor& factor : factors_) effects_.emplace_back(factor.levels);
}

void Additive::improve(const double* targets, const double* weights, int sweeps) {
  const Index rows = fitted_.size();
  std::vector<double> totals, sums, steps;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    double weight = 1e-300, sum = 0, squares = 0;
    for (Index i = 0; i < rows; ++i) {
      const double residual = targets[i] - fitted_[i];
      weight += weights[i], sum += weights[i] * residual;
      squares += weights[i] * residual * residual;
    }
    for (double& value : fitted_) value += sum / weight;
    const double variance = (squares - sum * sum / weight) / weight;

    for (std::size_t j = 0; j < factors_.size(); ++j) {
      const Factor& factor = factors_[j];
      std::vector<double>& effects = effects_[j];
      totals.assign(factor.levels, 0), sums.assign(factor.levels, 0);
      for (Index i = 0; i < rows; ++i) {
        totals[factor.codes[i]] += weights[i];
        sums[factor.codes[i]] += weights[i] * (targets[i] - fitted_[i]);
      }
      for (Index k = 0; k < factor.levels; ++k) sums[k] += totals[k] * effects[k];
      steps = sums;
      const double freedom = solve_effects(factor, totals, steps);
      double gain = 0;
      for (Index k = 0; k < factor.levels; ++k) gain += steps[k] * sums[k];
      const bool counts = gain > variance * (freedom + 2 * std::sqrt(2 * freedom));
      for (Index k = 0; k < factor.levels; ++k) {
        const double effect = counts ? steps[k] : 0;
        steps[k] = effect - std::exchange(effects[k], effect);
      }
      for (Index i = 0; i < rows; ++i) fitted_[i] += steps[factor.codes[i]];
    }
  }
}

std::vector<double> sound_weights(const FoldedRows& rows, const double* targets,
                                  const double* expected) {
  SoundLine line;
  double pull;
  for (int round = 0; round <= kMixtureRounds; ++round) {
    double all = 1e-300, sound = 1e-300, w = 1e-300, x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (Index i = 0; i < rows.count; i += ceil_div(rows.count, kRowsForMixture)) {
      const double share =
          round == 0 ? (pull = 1) : line.probability(targets[i], expected[i], pull);
      const double weight = rows.weights[i] * share * pull, e = expected[i], t = targets[i];
      all += rows.weights[i], sound += rows.weights[i] * share;
      w += weight, x += weight * e, y += weight * t;
      xx += weight * e * e, xy += weight * e * t, yy += weight * t * t;
    }
    xx -= x * x / w, xy -= x * y / w, yy -= y * y / w;
    line.slope = xx > 1e-9 * w ? xy / xx : 0;
    line.intercept = (y - line.slope * x) / w;
    line.variance = std::max((yy - line.slope * xy) / sound, 1e-3) * (round == 0 ? 0.5 : 1);
    if (round > 0) line.wrong = std::clamp(1 - sound / all, 1e-4, 0.5);
  }
  std::vector<double> weights(rows.count);
  for (Index i = 0; i < rows.count; ++i) {
    weights[i] = rows.weights[i] * line.probability(targets[i], expected[i], pull);
  }
  return weights;
}

Leftover leftover(const FoldedRows& rows, std::vector<Factor> factors, const double* targets,
                  bool robust) {
  Additive additive(std::move(factors), rows.count);
  std::vector<double> weights(rows.weights, rows.weights + rows.count), residuals(rows.count);
  additive.improve(targets, weights.data(), 2);
  if (robust) weights = sound_weights(rows, targets, additive.fitted().data());
  additive.improve(targets, weights.data(), 2);
  for (Index i = 0; i < rows.count; ++i) residuals[i] = targets[i] - additive.fitted()[i];
  return {std::move(residuals), std::move(weights)};
}

}  // namespace robustelm

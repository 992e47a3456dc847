// Quantiles of the sound targets, and the one conformal step that makes them true.
#include "errors/model.hpp"

namespace robustelm::errors {
namespace {

constexpr double kFurthestLogit = 600;
constexpr Index kMeansPerLevel = 8;
constexpr double kMostExtraMisses = 1.85;
// A law that was fitted to few rows suits them better than new ones, as if by this many rows.
// Among very few, the choice of the model itself flatters them too.
constexpr double kFittedRows = 2, kChosenRows = 10;

double logit_of(double below, double above) {
  return std::clamp(std::log((below + 1e-300) / (above + 1e-300)), -kFurthestLogit, kFurthestLogit);
}

// The k-th of n sorted scores has the share k / (n + 1) of new rows below it. Beyond the first and
// the last, the law's own tail takes over.
Values conformal_table(const Values& scores, const Values& weights) {
  const double total = sum_of(weights);
  double squares = 1e-300, below = 0;
  for (const double weight : weights) squares += weight * weight;
  const double one = squares / (total + 1e-300);
  Values logits, found, table;
  for (const Index i : order_of(scores)) {
    if (weights[i] <= 1e-9 * total) continue;
    const double share = (below + (weights[i] + one) / 2) / (total + one);
    below += weights[i];
    logits.push_back(logit_of(share, 1 - share)), found.push_back(scores[i]);
  }
  for (Index k = 0; k < Model::kLogits; ++k) {
    const double logit = Model::logit_at(k);
    if (size_of(logits) < 2) {
      table.push_back(logit);
    } else {
      const double inside = std::clamp(logit, logits.front(), logits.back());
      table.push_back(Place::within(logits, inside).of(found) + logit - inside);
    }
  }
  return table;
}

double look_up(const Values& table, double share) {
  const double logit = logit_of(share, 1 - share), first = Model::logit_at(0);
  const double inside = std::clamp(logit, first, -first);
  const double position = (inside - first) / (Model::logit_at(1) - first);
  const Index left = std::min(static_cast<Index>(position), Model::kLogits - 2);
  return Place{left, position - left}.of(table) + logit - inside;
}

}  // namespace

// Each sound target is given a place, spread evenly, among the shares that its cell takes up.
void Model::calibrate(const Targets& targets, const std::vector<Row>& rows, const Values& sound) {
  const Mixture& m = mixture;
  Values starts, ends, scores;
  for (Index i = 0; i < size_of(rows); ++i) {
    const Row& row = rows[i];
    const double centre = m.latent_centre(row), scale = row.level.of(m.scales) * row.widening;
    const double rest = row.level.of(m.rates_of(m.atoms()));
    double below[2], above[2];
    for (const int end : {0, 1}) {
      const double h =
          m.noise.logit(((end ? row.high : row.low).of(m.latents) - centre) / scale).value();
      const double odds = std::exp(std::clamp(h, -kFurthestLogit, kFurthestLogit));
      below[end] = rest * odds / (1 + odds), above[end] = rest / (1 + odds);
      for (Index j = 0; j < m.atoms(); ++j) {
        const bool passed = j == row.atom ? end : m.axis.atoms[j] < targets.y[i];
        (passed ? below : above)[end] += row.level.of(m.rates_of(j));
      }
    }
    const Place place{0, golden_turn(i)};
    scores.push_back(logit_of(place.of(below), place.of(above)));
    starts.push_back(logit_of(below[0], above[0])), ends.push_back(logit_of(below[1], above[1]));
  }
  true_logits = conformal_table(scores, sound);

  // A row is covered once the interval reaches its cell.
  needed_logits.clear();
  if (whole || m.atoms() > 0) {
    Values rising = true_logits, logits;
    for (Index k = 0; k < kLogits; ++k) rising[k] += 1e-9 * k, logits.push_back(logit_at(k));
    for (Index i = 0; i < size_of(rows); ++i) {
      const double reach = std::max({Place::within(rising, starts[i]).of(logits),
                                     -Place::within(rising, ends[i]).of(logits), 0.0});
      scores[i] = std::max(logit_of(std::tanh(reach / 2), 1 - std::tanh(reach / 2)), logit_at(0));
    }
    needed_logits = conformal_table(scores, sound);
  }
  const double middle = true_logits[kLogits / 2], seen = sum_of(sound) + 1;
  const double wider = 1 + kFittedRows / seen + std::min(square(kChosenRows / seen), 1.0);
  for (double& logit : true_logits) logit = middle + wider * (logit - middle);
}

// Ties at an interval's ends add to its coverage, so less is asked for. But rows with few ties gain
// nothing, and mustn't miss much more often than the caller said.
double Model::lower_share(double coverage) const {
  if (needed_logits.empty()) return (1 - coverage) / 2;
  const double needed = logistic(look_up(needed_logits, coverage));
  return (1 - std::clamp(needed, 1 - kMostExtraMisses * (1 - coverage), coverage)) / 2;
}

Quantile::Quantile(const Model& model, double share, Index rows)
    : widenings{0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 1, 1.2, 1.5, 2, 3, 5, 10, 30, 100, 1000},
      model_(model),
      logit_(std::clamp(look_up(model.true_logits, share), -kFurthestLogit, kFurthestLogit)) {
  const Mixture& m = model.mixture;
  Values levels = m.levels;
  levels.insert(levels.begin(), model.first_level), levels.push_back(model.last_level);
  for (Index k = 0; k <= kMeansPerLevel * (size_of(levels) - 1); ++k) {
    const Index left = std::min(k / kMeansPerLevel, size_of(levels) - 2);
    const double mean = m.axis.plain(Place{left, 1.0 * k / kMeansPerLevel - left}.of(levels));
    if (means.empty() || mean > means.back()) means.push_back(mean);
  }
  if (size_of(means) < 2) means.push_back(std::nextafter(means[0], kInfinity));
  if (4 * rows < size_of(means) * size_of(widenings)) return;
  for (Index j = 0; j < size_of(means); ++j) {
    for (Index k = 0; k < size_of(widenings); ++k) table.push_back(exact(j, k));
  }
}

// With the first j atoms counted as below it, the quantile is the law's, but no less than the last
// of those atoms. The true one is the least of these.
double Quantile::exact(Index mean, Index widening) const {
  const Mixture& m = model_.mixture;
  const Row row = m.row({means[mean], widenings[widening]});
  double below = logistic(logit_), above = logistic(-logit_), least = kInfinity;
  Values rates_above(m.atoms() + 1);
  for (Index j = m.atoms() - 1; j >= 0; --j)
    rates_above[j] = rates_above[j + 1] + row.level.of(m.rates_of(j));
  for (Index j = 0; j <= m.atoms(); ++j) {
    const double atom = j == 0 ? -kInfinity : m.axis.atoms[j - 1];
    if (j > 0) below -= row.level.of(m.rates_of(j - 1));
    if (atom >= least || above <= rates_above[j]) continue;
    double value = atom;
    if (below > 0) {
      const double r = m.noise.inverse(logit_of(below, above - rates_above[j]));
      const double latent = m.latent_centre(row) + row.level.of(m.scales) * row.widening * r;
      value = std::max(atom, m.axis.plain(Place::among(m.latents, latent).of(m.axis.knots)));
    }
    least = std::min(least, value);
  }
  return std::clamp(least, -1e300, 1e300);
}

double Quantile::at(const Forecast& forecast) const {
  const double exposure = model_.mixture.exposure;
  const double widening =
      forecast.widening *
      (forecast.exposure > 0 && exposure > 0 ? std::sqrt(exposure / forecast.exposure) : 1);
  const Place down = Place::within(means, forecast.mean),
              across = Place::within(widenings, widening);
  double sides[2];
  for (const Index j : {0, 1}) {
    double corners[2];
    for (const Index k : {0, 1}) {
      corners[k] = table.empty() ? exact(down.left + j, across.left + k)
                                 : table[(down.left + j) * size_of(widenings) + across.left + k];
    }
    sides[j] = Place{0, across.part}.of(corners);
  }
  const double beyond = forecast.mean - std::clamp(forecast.mean, means.front(), means.back());
  const double value = Place{0, down.part}.of(sides) + beyond;
  return std::clamp(model_.whole ? std::nearbyint(value) : value, model_.low, model_.high);
}

}  // namespace robustelm::errors

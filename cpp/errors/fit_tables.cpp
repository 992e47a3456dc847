// What a Fit takes from the predictions.

#include "errors/fit.hpp"
#include "errors/optimise.hpp"

namespace robustelm::errors {
namespace {

constexpr Index kRowsPerLevel = 150, kMostLevels = 7;
constexpr Index kMostPlacingRows = 512, kCopiedRows = 64;
constexpr double kFlopsToPlace = 2000;
// The imaginary rows that pull a level's usual miss toward that of all, and its least part of that.
constexpr double kMissPriorRows = 3, kLeastMiss = 0.65;
// Nor is it less than this many steps of the targets' grid.
constexpr double kLeastSteps = 0.6;
// Few rows show it poorly, so unless errors are expected it is widened as if by this many rows.
constexpr double kUnsureRows = 25;
// Between levels, where the predictions say nothing.
constexpr double kBlindGap = 10;
// No row counts for more than this many, and this share of all.
constexpr double kMostCount = 5, kMostCountShare = 0.02;
// The shares of the rows that count as the lowest or highest, and the standard errors that are
// added to the rows found in such corners.
constexpr double kCorners[] = {0.1, 0.2, 0.35}, kCountMargin = 1.5;

}  // namespace

Values counts_of(Values weights) {
  const double largest = *std::max_element(weights.begin(), weights.end());
  for (double& weight : weights) weight /= largest;
  for (int pass = 0; pass < 2; ++pass) {
    const double mean = sum_of(weights) / weights.size();
    for (double& weight : weights)
      weight = std::min(weight / mean, kMostCount + kMostCountShare * weights.size());
  }
  return weights;
}

Fit::Fit(const Runtime& runtime, Mixture blank, Targets targets, const Forecasts& forecasts,
         Values beliefs, double share)
    : runtime_(&runtime),
      targets_(std::move(targets)),
      total_(sum_of(targets_.counts)),
      mixture_(std::move(blank)) {
  Values doubts;
  for (Index i = 0; i < rows(); ++i) {
    if (targets_.y[i] < mixture_.least) beliefs[i] = 0;
    amounts_.push_back(mixture_.axis.atom_at(targets_.y[i]) < 0 ? beliefs[i] : 0);
    doubts.push_back(1.05 - beliefs[i]);
  }
  shape_bends(beliefs);
  place_levels(forecasts);
  measure_misses(forecasts, beliefs);
  mixture_.shift_unit = sum_of(mixture_.misses) / levels();
  mixture_.copied.assign(size_of(mixture_.axis.knots) + mixture_.atoms(), 0);
  place_rows(forecasts);
  guess_rates(beliefs);
  std::vector<Values> guesses{
      {1, 0, 0, 0}, {0.02, 0, 0, 0.98}, {0.02, 0, 0.98, 0}, {0.02, 0.98, 0, 0}};
  Values merits;
  for (const Values& guess : guesses) merits.push_back(guess_law(guess));
  guess_law(guesses[std::max_element(merits.begin(), merits.end()) - merits.begin()]);
  tabulate_copies();
  bound_copies(forecasts, beliefs);
  seed_errors(doubts, share);
  evaluate(true);
}

Values Fit::beliefs() const {
  const Values wrong = mixture_.wrong_heights();
  Values beliefs(rows());
  for (Index i = 0; i < rows(); ++i) {
    const double belief = 1 - rows_[i].sum_with(wrong) / chances_[i];
    beliefs[i] = belief < kLeastBelief ? 0 : belief;
  }
  return beliefs;
}

void Fit::see(const Forecasts& forecasts) {
  Mixture& m = mixture_;
  for (double& amount : amounts_) amount = amount < kLeastBelief ? 0 : amount;
  const Values believed = beliefs();
  // The law shrinks as far as the predictions have improved, on the same rows.
  const double before = misses_among(believed).from_expected;
  place_levels(forecasts);
  measure_misses(forecasts, believed);
  place_rows(forecasts);
  const double factor = std::clamp(misses_among(believed).from_expected / before, 0.1, 1.0);
  for (Index k = 0; k < levels(); ++k) m.scales[k] *= factor, m.shifts[k] *= factor;
  tabulate_copies();
  bound_copies(forecasts, believed);
  seed_errors(Values(rows(), 1), kRevived);
  evaluate(true);
}

// The first bend is a line. The others are logarithms above the believed targets' floor, so T is
// concave. A T of any shape could draw a cluster of errors in among the sound targets.
void Fit::shape_bends(const Values& beliefs) {
  const Axis& axis = mixture_.axis;
  Values v(rows()), weights(rows());
  for (Index i = 0; i < rows(); ++i) {
    v[i] = axis.scaled(targets_.y[i]);
    weights[i] =
        targets_.counts[i] * (beliefs[i] * beliefs[i] * (amounts_[i] > 0 ? 1 : 1e-6) + 1e-12);
  }
  const std::vector<Index> order = order_of(v);
  const auto at = [&](double share) { return quantile_of(v, weights, order, share); };
  const double margin = axis.step / 2 + 1e-4 * (1 + std::abs(at(0.005))),
               floor = floor_ = at(0.005) - margin;
  const double reaches[kBends] = {0, 0.2 * (at(0.1) - floor), 0.3 * (at(0.4) - floor),
                                  1.5 * (at(0.7) - floor)};
  const auto bend = [&](Index j, double x) {
    return j == 0 || x < floor ? x - floor : reaches[j] * std::log1p((x - floor) / reaches[j]);
  };
  for (Index j = 0; j < kBends; ++j) {
    const double low = bend(j, at(0.1) - margin), high = bend(j, at(0.9) + margin);
    for (const double x : axis.knots) bends_.push_back((bend(j, x) - low) / (high - low));
  }
}

// Levels are evenly spaced in the mean of a prediction's rank and its size.
void Fit::place_levels(const Forecasts& forecasts) {
  Mixture& m = mixture_;
  const Index count = std::clamp<Index>(rows() / kRowsPerLevel, 2, kMostLevels);
  Values sorted, positions, placed;
  for (Index i = 0; i < rows(); i += 1 + rows() / kMostPlacingRows)
    sorted.push_back(m.axis.scaled(forecasts[i].mean));
  std::sort(sorted.begin(), sorted.end());
  const Index cut = size_of(sorted) / 100;
  sorted = Values(sorted.begin() + cut, sorted.end() - cut);
  sorted.push_back(sorted.back());
  for (Index i = 0; i < size_of(sorted); ++i) {
    positions.push_back(i / (sorted.size() - 1.0) +
                        (sorted[i] - sorted[0]) / (sorted.back() - sorted[0] + 1e-300));
  }
  // Leaving a row out moves its prediction away from it. If that is all that moves them, close
  // levels would give the targets away.
  const double middle = sorted[sorted.size() / 2];
  double sum = 0, products = 0, gaps = 0;
  for (Index i = 0; i < rows(); ++i) {
    const double v = std::clamp(m.axis.scaled(targets_.y[i]), -3.0, 3.0);
    const double gap =
        std::clamp(m.axis.scaled(forecasts[i].mean), sorted[0], sorted.back()) - middle;
    sum += v, gaps += gap, products += v * gap;
  }
  const double least_gap = products * rows() < sum * gaps ? kBlindGap : 1e-6;
  for (Index k = 0; k < count; ++k) {
    const double level = Place::within(positions, positions.back() * k / (count - 1)).of(sorted);
    placed.push_back(k == 0 ? level
                            : std::max(level, placed.back() + least_gap * (1 + std::abs(level))));
  }
  for (Values* table : {&m.misses, &m.shifts, &m.scales, &m.rates}) {
    const Values old = *table;
    for (Index j = 0; j < size_of(old); ++j)
      (*table)[j] = Place::within(m.levels, placed[j % count]).of(&old[j - j % count]);
  }
  m.levels = std::move(placed);
}

void Fit::measure_misses(const Forecasts& forecasts, const Values& beliefs) {
  Mixture& m = mixture_;
  std::vector<Place> places(rows());
  Values v(rows()), gaps(rows()), believed(levels());
  level_rows_.assign(levels(), 0);
  for (Index i = 0; i < rows(); ++i) {
    const double level = m.axis.scaled(forecasts[i].mean);
    places[i] = Place::within(m.levels, level);
    v[i] = m.axis.scaled(targets_.y[i]), gaps[i] = v[i] - level;
    places[i].add(targets_.counts[i], level_rows_.data());
    places[i].add(targets_.counts[i] * beliefs[i], believed.data());
  }
  const auto mean_gaps = [&](const Values& among) {
    Values sums(levels()), pairs(levels() * levels());
    for (Index i = 0; i < rows(); ++i) {
      const Place& place = places[i];
      const double weight = targets_.counts[i] * among[i];
      place.add(weight * gaps[i], sums.data());
      place.add(weight * (1 - place.part), &pairs[place.left * levels()]);
      place.add(weight * place.part, &pairs[(place.left + 1) * levels()]);
    }
    // Neighbours are drawn together, and all toward 0.
    for (Index k = 0; k < levels(); ++k) {
      pairs[k * levels() + k] += 0.1;
      for (const Index j : {k - 1, k + 1}) {
        if (j >= 0 && j < levels()) pairs[k * levels() + k] += 1, pairs[k * levels() + j] -= 1;
      }
    }
    return solution_of(pairs, sums);
  };
  m.offsets = mean_gaps(amounts_);
  m.biases = mean_gaps(beliefs);

  const double count = sum_of(believed) + 1e-9;
  m.misses.assign(levels(), 0);
  for (Index i = 0; i < rows(); ++i) {
    const double weight = targets_.counts[i] * beliefs[i];
    const double miss = weight * std::abs(gaps[i] - places[i].of(m.biases));
    places[i].add(miss / forecasts[i].widening, m.misses.data());
  }
  const double usual = sum_of(m.misses) / count;
  const double least = std::max(kLeastMiss * usual, kLeastSteps * 2 * m.half_cell(0, 0));
  const double widened = m.expected_share > 0 ? 1 : 1 + kUnsureRows / (count + 1);
  for (Index k = 0; k < levels(); ++k)
    m.misses[k] =
        std::max((m.misses[k] + kMissPriorRows * usual) / (believed[k] + kMissPriorRows), least) *
        widened;
}

// The believed rows' mean distance from the mean gap of their level.
double Fit::mean_miss(const Values& gaps, const Values& beliefs) const {
  Values centres(levels()), counts(levels(), 1e-9);
  for (Index i = 0; i < rows(); ++i) {
    rows_[i].level.add(targets_.counts[i] * beliefs[i] * gaps[i], centres.data());
    rows_[i].level.add(targets_.counts[i] * beliefs[i], counts.data());
  }
  for (Index k = 0; k < levels(); ++k) centres[k] /= counts[k];
  double sum = 1e-300;
  for (Index i = 0; i < rows(); ++i)
    sum += targets_.counts[i] * beliefs[i] * std::abs(gaps[i] - rows_[i].level.of(centres));
  return sum / sum_of(counts);
}

Fit::Misses Fit::misses_among(const Values& beliefs) const {
  Values gaps(rows());
  double count = 1e-9, mean = 0, spread = 1e-300;
  for (Index i = 0; i < rows(); ++i) {
    const double weight = targets_.counts[i] * beliefs[i], v = mixture_.axis.scaled(targets_.y[i]);
    count += weight, mean += weight * v, gaps[i] = v - rows_[i].expected;
  }
  for (Index i = 0; i < rows(); ++i)
    spread += targets_.counts[i] * beliefs[i] *
              std::abs(mixture_.axis.scaled(targets_.y[i]) - mean / count);
  return {mean_miss(gaps, beliefs), spread / count};
}

void Fit::place_rows(const Forecasts& forecasts) {
  rows_.resize(rows());
  for_each_row(*runtime_, rows(), kFlopsToPlace,
               [&](Index i) { rows_[i] = mixture_.row(forecasts[i], targets_.y[i]); });
}

// A copy follows the sound law of a row drawn at random.
void Fit::tabulate_copies() {
  Mixture& m = mixture_;
  const Index knots = size_of(m.axis.knots), stride = 1 + rows() / kMostPlacingRows;
  Values levels;
  for (Index i = 0; i < rows(); i += stride) levels.push_back(rows_[i].level.of(m.levels));
  const std::vector<Index> order = order_of(levels);
  const Index drawn = std::min(size_of(order), kCopiedRows);
  m.copied.assign(knots + m.atoms(), 0);
  for (Index d = 0; d < drawn; ++d) {
    const Row& row = rows_[order[(2 * d + 1) * size_of(order) / (2 * drawn)] * stride];
    const double centre = m.latent_centre(row), scale = row.level.of(m.scales) * row.widening;
    double below = 0;
    for (Index k = 0; k < knots; ++k) {
      const double r = (m.latents[k] - centre) / scale;
      if (below < 1 - 1e-7 && r > -40) below = logistic(m.noise.logit(r).value());
      m.copied[k] += row.level.of(m.rates_of(m.atoms())) * below / drawn;
    }
    for (Index j = 0; j < m.atoms(); ++j) {
      const double miss = m.axis.scaled(m.axis.atoms[j]) - row.expected;
      m.copied[knots + j] +=
          row.level.of(m.rates_of(j)) / drawn * m.tolerance(j, miss / m.usual_miss(row));
    }
  }
  for (Row& row : rows_) row.chances[Row::kCopyTerm] = m.as_copy(row);
}

// Copies ignore the inputs, so they give their share of the highest targets to the rows with the
// lowest predictions, and the reverse. That bounds the share whatever the sound law is. Without the
// bound, copies would stand in for all that the law can't describe.
void Fit::bound_copies(const Forecasts& forecasts, const Values& beliefs) {
  const Values &y = targets_.y, &counts = targets_.counts;
  Values means, sound;
  for (Index i = 0; i < rows(); ++i)
    means.push_back(forecasts[i].mean), sound.push_back(counts[i] * beliefs[i] + 1e-12);
  const std::vector<Index> by_mean = order_of(means), by_target = order_of(y);
  most_copies_ = 1;
  for (const double corner : kCorners) {
    double found = 0, if_all_copies = 1e-9;
    for (const double side : {-1, 1}) {
      const double mean = quantile_of(means, counts, by_mean, 0.5 - side * (0.5 - corner));
      const double target = quantile_of(y, sound, by_target, 0.5 + side * (0.5 - corner));
      double at_end = 0, at_other_end = 0;
      for (Index i = 0; i < rows(); ++i) {
        const bool is_at_end = side * (means[i] - mean) <= 0,
                   is_at_other_end = side * (y[i] - target) >= 0;
        at_end += is_at_end * counts[i], at_other_end += is_at_other_end * sound[i];
        found += (is_at_end && is_at_other_end) * counts[i];
      }
      if_all_copies += at_end * at_other_end / sum_of(sound);
    }
    const double likely_most = found + kCountMargin * (std::sqrt(found) + 1);
    most_copies_ = std::min(most_copies_, likely_most / if_all_copies);
  }
}

}  // namespace robustelm::errors

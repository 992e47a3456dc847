// Groups that are wrong as a whole. Sound groups differ too, by a law whose spread and tails are
// learned; a fault lies far outside it.
#include <array>

#include "faults/series.hpp"

namespace robustelm::faults {
namespace {

constexpr Index kFewestRows = 3, kFewestLabels = 8, kFewestForNoise = 16;
// No group within this many deviations of the others is offset or noisy.
constexpr double kFar = 5;
// The laws that sound groups may follow, by Student's degrees of freedom, and the shares of faults.
constexpr std::array kFreedoms{2.0, 4.0, 10.0, 100.0};
constexpr std::array kFaultShares{0.0005, 0.005, 0.03, 0.12};

// One figure of each group, which is NaN where it has too few rows.
struct Figures {
  Values values, errors;

  explicit Figures(Index groups) : values(groups, kUnknown), errors(groups, kUnknown) {}
};

struct Spread {
  double centre, between;

  Spread(const Figures& figures, double least) : centre(middle(figures.values)) {
    Values distances = figures.values;
    for (double& distance : distances) distance = std::abs(distance - centre);
    const double total = middle(distances) / kQuartile, error = middle(figures.errors);
    between = std::sqrt(std::max(total * total - error * error, least * least));
  }
};

// Each group's probability of being a fault, averaged over the sound laws and the shares of faults
// by how well these explain all groups. `faulty(g, z)` is a fault's density at the score z.
template <class Density>
Values fault_probabilities(const Figures& figures, const Spread& spread, const Density& faulty) {
  Values scores, densities;
  std::vector<Index> judged;
  for (Index g = 0; g < count_of(figures.values); ++g) {
    const double z =
        (figures.values[g] - spread.centre) / std::hypot(spread.between, figures.errors[g]);
    if (std::isnan(z)) continue;
    judged.push_back(g), scores.push_back(std::clamp(z, -1e9, 1e9));
    densities.push_back(faulty(g, scores.back()));
  }
  Values probabilities(figures.values.size()), sound(scores.size());
  if (scores.size() < 3 || *std::max_element(densities.begin(), densities.end()) == 0)
    return probabilities;
  double total = -kInfinity;
  for (double freedom : kFreedoms) {
    freedom = 1 / (1 / freedom + 2.5 / scores.size());  // the spread is only an estimate
    const double height =
        std::tgamma((freedom + 1) / 2) / std::tgamma(freedom / 2) / std::sqrt(freedom * kPi);
    for (Index k = 0; k < count_of(scores); ++k) {
      sound[k] =
          height * std::pow(1 + scores[k] * scores[k] / freedom, -(freedom + 1) / 2) + 1e-300;
    }
    for (const double share : kFaultShares) {
      const auto mixed = [&](Index k) { return (1 - share) * sound[k] + share * densities[k]; };
      double likelihood = 0;
      for (Index k = 0; k < count_of(scores); ++k) likelihood += std::log(mixed(k));
      total = log_sum(total, likelihood);
      const double weight = std::exp(likelihood - total);
      for (Index k = 0; k < count_of(scores); ++k) {
        double& probability = probabilities[judged[k]];
        probability += weight * (share * densities[k] / mixed(k) - probability);
      }
    }
  }
  return probabilities;
}

// Faults are of any size: each doubling is as likely as the next, over three powers of ten.
double far_density(double z) { return std::abs(z) < kFar ? 0 : 1 / (14 * std::abs(z)); }

// `slopes` say how closely each group follows the inputs. A careless one's is near 0, or below.
Values careless_probabilities(const Figures& slopes) {
  const double usual = middle(slopes.values);
  if (!(usual > 0.3)) return Values(slopes.values.size());
  const Spread spread(slopes, usual / 10);
  return fault_probabilities(slopes, spread, [&](Index g, double z) {
    if (slopes.values[g] > 0.6 * usual || z > -3) return 0.0;
    const double width = std::hypot(0.3 * usual, slopes.errors[g]), off = slopes.values[g] / width;
    return std::hypot(spread.between, slopes.errors[g]) / width / kPi / (1 + off * off);
  });
}

struct Ties {
  Index rows;
  double value;   // the commonest
  double share;   // of the rows that have it
  double chance;  // that two rows are equal

  explicit Ties(Values y) : rows(count_of(y)), value(0), share(0), chance(0) {
    std::sort(y.begin(), y.end());
    for (Index begin = 0, end = 0; begin < rows; begin = end) {
      while (end < rows && y[end] == y[begin]) ++end;
      const double count = end - begin;
      if (count / rows > share) share = count / rows, value = y[begin];
      chance += count * (count - 1) / std::max(rows * (rows - 1.0), 1.0);
    }
  }
};

// A group of one value is stuck, unless many are, or others come near to it.
Values stuck_probabilities(const std::vector<Ties>& groups, double least_share) {
  Values chances, probabilities(groups.size());
  double flat = 0;
  for (const Ties& group : groups) {
    if (group.rows < kFewestRows) continue;
    if (group.share >= least_share)
      ++flat;
    else
      chances.push_back(group.chance);
  }
  if (flat == 0 || chances.size() < 2 || flat > std::max(chances.size() / 4.0, 1.0))
    return probabilities;
  const double near = (1 + middle(chances)) / 2, high = std::max(at_share(chances, 0.95), 0.02);
  const auto is_near = [&](double chance) { return chance > near; };
  const double nearly = static_cast<double>(std::count_if(chances.begin(), chances.end(), is_near));
  for (std::size_t g = 0; g < groups.size(); ++g) {
    if (groups[g].rows <= kFewestRows || groups[g].share < least_share) continue;
    const double repeats = groups[g].share * groups[g].rows - 1;
    const double by_chance = nearly + groups.size() * std::pow(high, repeats);
    probabilities[g] = 1 / (1 + 4 * by_chance / std::min(flat, 1 + nearly / 4));
  }
  return probabilities;
}

// The groups' misses on one scale: differences, or the logs of ratios.
struct Misses {
  bool of_logs;
  Values y, expected;  // of each row, or NaN
  Figures shifts, noises, slopes;
  double noise;  // within a typical group

  Misses(const Readings& readings, const std::vector<Index>& owners, bool logs)
      : of_logs(logs),
        y(owners.size(), kUnknown),
        expected(y),
        shifts(readings.groups()),
        noises(shifts),
        slopes(shifts) {
    for (Index row = 0; row < count_of(y); ++row) {
      const double mean = readings.expected[row];
      if (owners[row] >= 0 || std::isnan(mean) || (logs && mean <= 0)) continue;
      y[row] = logs ? std::log(std::max(readings.y[row], mean / 1e6)) : readings.y[row];
      expected[row] = logs ? std::log(mean) : mean;
    }
    Values within(readings.groups(), kUnknown), counts = within;
    for (Index g = 0; g < readings.groups(); ++g) {
      Values misses = of_group(readings.group(g));
      if ((counts[g] = count_of(misses)) < kFewestRows) continue;
      shifts.values[g] = middle(misses);
      for (double& miss : misses) miss = std::abs(miss - shifts.values[g]);
      within[g] = middle(std::move(misses)) / kQuartile * counts[g] / (counts[g] - 0.9);
      if (counts[g] < kFewestForNoise) continue;
      noises.values[g] = std::log(within[g]), noises.errors[g] = 1.2 / std::sqrt(counts[g]);
      measure_slope(g, readings.group(g), counts[g]);
    }
    noise = middle(within);
    for (Index g = 0; g < readings.groups(); ++g)
      shifts.errors[g] = 1.25 * noise / std::sqrt(counts[g]);
  }

  Values of_group(Stretch rows) const {
    Values misses;
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (!std::isnan(y[row])) misses.push_back(y[row] - expected[row]);
    }
    return misses;
  }

  // The slope between the medians of the rows that are expected to be high, and of the others.
  void measure_slope(Index g, Stretch rows, double count) {
    const double centre = at_share(expected, rows, 0.5);
    Values halves[2], means[2];
    for (Index row = rows.begin; row < rows.end; ++row) {
      halves[expected[row] > centre].push_back(y[row]);
      means[expected[row] > centre].push_back(expected[row]);
    }
    const double rise = middle(means[1]) - middle(means[0]);
    const double spread = (at_share(y, rows, 0.75) - at_share(y, rows, 0.25)) / 2 / kQuartile;
    slopes.values[g] = (middle(halves[1]) - middle(halves[0])) / rise;
    slopes.errors[g] = 2.5 * spread / std::sqrt(count) / rise;
  }

  // The log likelihood of the groups' levels, under a long-tailed law on this scale.
  double likelihood(const Readings& readings, const Values& others) const {
    const Spread spread(shifts, 0);
    double total = 0;
    for (Index g = 0; g < readings.groups(); ++g) {
      if (std::isnan(shifts.values[g] + others[g])) continue;
      const double scale = std::hypot(spread.between, shifts.errors[g]);
      const double z = (shifts.values[g] - spread.centre) / scale;
      total -= std::log(scale) + 3 * std::log1p(std::min(z * z, kFar * kFar) / 5);
      if (of_logs)
        total -= at_share(expected, readings.group(g), 0.5) +
                 std::clamp(shifts.values[g], spread.centre - kFar * scale,
                            spread.centre + kFar * scale);
    }
    return total;
  }
};

Misses on_best_scale(const Readings& readings, const std::vector<Index>& owners) {
  Misses straight(readings, owners, false);
  double positive = 0;
  for (Index row = 0; row < count_of(straight.y); ++row) {
    positive += readings.y[row] > 0 && !(readings.expected[row] <= 0);
  }
  if (positive < 0.9 * owners.size()) return straight;
  Misses logs(readings, owners, true);
  // Where the two differ little, factors are the likelier way for amounts to differ.
  const double gain = logs.likelihood(readings, straight.shifts.values) -
                      straight.likelihood(readings, logs.shifts.values);
  return gain > -2 - 0.02 * readings.groups() ? logs : straight;
}

// The probability that a group's rows are off together, and not each by itself.
double agreement(const Values& misses, double centre, double shift, double strays, Index groups) {
  double agreeing = 0;
  for (const double miss : misses)
    agreeing += (miss - centre) / shift > 0.5 && (miss - centre) / shift < 2;
  const double others = misses.size() - agreeing;
  if (agreeing < 3 * others / 2) return 0;
  // Against their straying at random, a fault's rows agree with a probability of 0.9.
  const double ratio =
      agreeing * std::log(0.9 / (strays / 2)) + others * std::log(0.1 / (1 - strays / 2));
  return logistic(ratio - std::log(std::max<Index>(groups, 20)));
}

// Names a shifted group's fault by the correction that leaves its rows likelier.
void name_shift(const Readings& readings, Fault& fault) {
  Values amounts, factors;
  for (Index row = fault.begin; row < fault.end; ++row) {
    amounts.push_back(readings.y[row] - readings.expected[row]);
    factors.push_back(readings.y[row] / readings.expected[row]);
  }
  const double amount = middle(amounts), factor = middle(factors);
  for (Index i = 0; i < fault.length(); ++i) {
    factors[i] = readings.y[fault.begin + i] - factor * readings.expected[fault.begin + i];
    amounts[i] -= amount;
  }
  const bool scaled =
      factor > 0 && (deviation_of(factors) < deviation_of(amounts) || is_power_of_ten(factor, 0.1));
  fault.kind = scaled ? Kind::scaled : Kind::offset, fault.size = scaled ? factor : amount;
}

}  // namespace

std::vector<Fault> faulty_groups(const Readings& readings, Findings& findings) {
  const Index groups = readings.groups();
  std::vector<Ties> ties;
  for (Index g = 0; g < groups; ++g) {
    Values y;
    for (Index row = readings.starts[g]; row < readings.starts[g + 1]; ++row) {
      if (findings.owners[row] < 0) y.push_back(readings.y[row]);
    }
    ties.emplace_back(std::move(y));
  }
  const Values stuck = stuck_probabilities(ties, 0.9);
  const Misses misses = on_best_scale(readings, findings.owners);
  // Groups that differ by much less than their rows do are all sound.
  const Spread levels(misses.shifts, 0.4 * misses.noise), noises(misses.noises, 0.2);
  const Values shifted =
      fault_probabilities(misses.shifts, levels, [](Index, double z) { return far_density(z); });
  const Values noisy = fault_probabilities(
      misses.noises, noises, [](Index, double z) { return z > 0 ? 2 * far_density(z) : 0; });
  const Values careless = careless_probabilities(misses.slopes);

  // The share of rows that are far off by themselves, which can make a small group look shifted.
  const double far = kFar / 2 * std::hypot(levels.between, misses.noise);
  double strays = 1;
  for (const double miss : misses.of_group({0, count_of(misses.y)}))
    strays += std::abs(miss - levels.centre) > far;
  strays = std::min(strays / misses.y.size(), 0.5);

  std::vector<Fault> faults;
  for (Index g = 0; g < groups; ++g) {
    const Stretch rows = readings.group(g);
    const double shift = misses.shifts.values[g] - levels.centre;
    const double noise = std::exp(misses.noises.values[g] - noises.centre);
    Fault fault{rows, Kind::stuck, stuck[g], ties[g].value, true};
    const double together =
        shifted[g] > 0.5 ? agreement(misses.of_group(rows), levels.centre, shift, strays, groups)
                         : 0;
    if (stuck[g] > 0.5) {
      if (shifted[g] > 0.5) fault.kind = Kind::placeholder;
    } else if (together > 0.5) {
      fault.probability = std::min(shifted[g], together);
      name_shift(readings, fault);
    } else if (noisy[g] > 0.5) {
      fault.kind = Kind::noisy, fault.probability = noisy[g], fault.size = noise;
    } else if (careless[g] > 0.5 && noise > 1.2) {
      fault.kind = Kind::noisy, fault.probability = careless[g], fault.size = noise;
    }
    if (fault.probability > 0.5) {
      faults.push_back(fault);
      continue;
    }
    for (Index row = rows.begin; row < rows.end && shifted[g] <= 0.5; ++row) {
      const double level = misses.expected[row] + misses.shifts.values[g];
      if (std::isnan(findings.seconded[row]))
        findings.seconded[row] = misses.of_logs ? std::exp(level) : level;
    }
  }
  return faults;
}

std::vector<Fault> careless_groups(const Readings& labels, Rows<const double> probabilities) {
  const Index groups = labels.groups(), classes = probabilities.columns;
  Figures slopes(groups);
  std::vector<Ties> ties;
  for (Index g = 0; g < groups; ++g) {
    const Stretch rows = labels.group(g);
    const double count = rows.length();
    ties.emplace_back(Values(labels.y + rows.begin, labels.y + rows.end));
    if (count < kFewestLabels) continue;
    Values means(classes), shares(classes);
    for (Index row = rows.begin; row < rows.end; ++row) {
      shares[static_cast<Index>(labels.y[row])] += 1 / count;
      for (Index k = 0; k < classes; ++k) means[k] += probabilities[row][k] / count;
    }
    double covariance = 0, variance = 0, by_chance = 0, of_labels = 0, of_means = 0;
    for (Index k = 0; k < classes; ++k)
      of_labels += shares[k] * (1 - shares[k]), of_means += means[k] * (1 - means[k]);
    for (Index row = rows.begin; row < rows.end; ++row) {
      double mean = 0, square = 0;
      for (Index k = 0; k < classes; ++k) {
        const double lead = probabilities[row][k] - means[k];
        variance += lead * lead, mean += shares[k] * lead, square += shares[k] * lead * lead;
      }
      const Index label = static_cast<Index>(labels.y[row]);
      covariance += probabilities[row][label] - means[label], by_chance += square - mean * mean;
    }
    // A group in which one class really is rare has little to covary, and is allowed for that.
    const double scale = of_means / of_labels / variance;
    if (ties.back().share == 1 || !std::isfinite(scale)) continue;
    slopes.values[g] = covariance * scale, slopes.errors[g] = std::sqrt(by_chance) * scale;
  }
  const Values stuck = stuck_probabilities(ties, 1), careless = careless_probabilities(slopes);
  const double usual = middle(slopes.values);
  std::vector<Fault> faults;
  for (Index g = 0; g < groups; ++g) {
    const Stretch rows = labels.group(g);
    double expected = 0;
    for (Index row = rows.begin; row < rows.end; ++row)
      expected += probabilities[row][static_cast<Index>(labels.y[row])];
    // The size is the share of labels that are given without regard to the inputs.
    if (stuck[g] > 0.5 && expected < 0.75 * rows.length())
      faults.push_back({rows, Kind::careless, stuck[g], 1, true});
    if (careless[g] > 0.5)
      faults.push_back(
          {rows, Kind::careless, careless[g], std::min(1 - slopes.values[g] / usual, 1.0), true});
  }
  return faults;
}

}  // namespace robustelm::faults

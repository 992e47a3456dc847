// Groups whose amounts are wrong as a whole.
#include "faults/peers.hpp"
#include "faults/series.hpp"

namespace robustelm::faults {
namespace {

constexpr Index kFewestForNoise = 16;
// No group within this many deviations of the others is offset or noisy.
constexpr double kFar = 5;
// Faults are of any size: each doubling is as likely as the next, over three powers of ten.
double far_density(double z) { return std::abs(z) < kFar ? 0 : 1 / (14 * std::abs(z)); }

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

}  // namespace robustelm::faults

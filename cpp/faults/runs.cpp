// Faults that the values show by themselves: flat lines, and values far from all others.
#include <unordered_map>

#include "faults/series.hpp"

namespace robustelm::faults {
namespace {

// A run of this many times the usual length is as likely stuck as not.
constexpr double kLongRun = 6.5;
// A gap of this many times the range of the bulk cuts values off from it.
constexpr double kWideGap = 3;
// So does this factor, below them: a probe that is out of the water reads nearly nothing.
constexpr double kDeadFactor = 20;
// What happens this often is part of the series' habits.
constexpr Index kHabit = 4;

// The runs that count as near to one.
constexpr Index kReach = 50;

struct Runs {
  std::vector<Index> starts;
  Values lengths, values;

  Stretch at(Index k) const { return {starts[k], starts[k] + static_cast<Index>(lengths[k])}; }
};

Runs equal_runs(const Series& series) {
  Runs runs;
  for (Index i = 0; i < series.size(); ++i) {
    if (i > 0 && series.y[i] == series.y[i - 1] && !series.is_mixed[i] && !series.is_mixed[i - 1]) {
      ++runs.lengths.back();
      continue;
    }
    runs.starts.push_back(i);
    runs.lengths.push_back(1);
    runs.values.push_back(series.y[i]);
  }
  return runs;
}

// Whether the runs are a way of life: they fill much of the time, or keep to one length.
bool is_habit(const std::vector<Stretch>& runs, Index points) {
  Values lengths;
  for (const Stretch& run : runs) lengths.push_back(run.length());
  const double usual = at_share(lengths, 0.5);
  double total = 0, alike = 0;
  for (const double length : lengths)
    total += length, alike += std::abs(length - usual) <= usual / 10;
  if (count_of(lengths) < kHabit) return false;
  return total > points / 5.0 || (usual >= kShortestSpell && alike > 0.7 * lengths.size());
}

// For each value that has a long run, how long its runs are by habit, as with 0 at night. A value
// that recurs only within one bad stretch of the series has no habit.
std::unordered_map<double, double> habitual_lengths(const Runs& runs, double least, Index points) {
  std::unordered_map<double, std::vector<Stretch>> of_value;
  for (Index k = 0; k < count_of(runs.values); ++k) {
    if (runs.lengths[k] >= least) of_value[runs.values[k]];
  }
  for (Index k = 0; k < count_of(runs.values) && !of_value.empty(); ++k) {
    const auto found = of_value.find(runs.values[k]);
    if (found != of_value.end()) found->second.push_back(runs.at(k));
  }
  std::unordered_map<double, double> usual;
  for (const auto& [value, all] : of_value) {
    Values lengths;
    for (const Stretch& run : all) lengths.push_back(run.length());
    const bool is_spread = all.back().end - all.front().begin > points / 4;
    const bool recurs = count_of(lengths) > kHabit && (is_spread || is_habit(all, points));
    usual[value] = recurs ? at_share(lengths, std::min(0.85, 1 - (kHabit - 1.0) / all.size())) : 0;
  }
  return usual;
}

// Whether the inputs predict a run that lies this far from the rest of the series.
bool is_predicted(const Series& series, Witness& inputs, Stretch run, double distance) {
  Values sizes(series.misses.begin() + run.begin, series.misses.begin() + run.end);
  for (double& size : sizes) size = std::isnan(size) ? kInfinity : std::abs(size);
  return at_share(std::move(sizes), 0.5) < distance / 2 && inputs.is_credible(distance);
}

std::vector<bool> cut_off(const Values& values, double widest = kInfinity) {
  const Stretch all{0, count_of(values)};
  double low = at_share(values, all, 0.25), high = at_share(values, all, 0.75);
  std::vector<bool> outside(values.size());
  if (low == high) return outside;
  for (double range = 0; high - low > 1.1 * range;) {
    range = high - low;
    const double gap = std::min(kWideGap * range, widest), least = low - gap, most = high + gap;
    for (const double value : values) {
      if (value >= least && value <= most) low = std::min(low, value), high = std::max(high, value);
    }
  }
  const double gap = std::min(kWideGap * (high - low), widest);
  for (Index i = 0; i < all.end; ++i) outside[i] = values[i] < low - gap || values[i] > high + gap;
  return outside;
}

}  // namespace

bool is_power_of_ten(double factor, double tolerance) {
  const double digits = std::log10(factor);
  return std::abs(digits) > 0.5 && std::abs(digits - std::round(digits)) * std::log(10) < tolerance;
}

std::vector<Stretch> runs_of(const std::vector<bool>& marks) {
  std::vector<Stretch> runs;
  for (Index i = 0; i < static_cast<Index>(marks.size()); ++i) {
    if (!marks[i]) continue;
    if (runs.empty() || runs.back().end < i) runs.push_back({i, i});
    ++runs.back().end;
  }
  return runs;
}

std::vector<Fault> stuck_spells(const Series& series) {
  const Runs runs = equal_runs(series);
  const Index count = count_of(runs.values);
  std::vector<Fault> spells;
  if (count < 2 * kHabit || count == series.size()) return spells;
  const double common = at_share(runs.lengths, {0, count}, 0.95);
  const auto habits = habitual_lengths(runs, kLongRun * common, series.size());
  if (habits.empty()) return spells;
  const double step = step_deviation(runs.values, {0, count});
  Witness inputs(series);
  const double low = at_share(runs.values, {0, count}, 0.005),
               high = at_share(runs.values, {0, count}, 0.995);
  for (Index k = 0; k < count; ++k) {
    if (runs.lengths[k] < kLongRun * common) continue;
    const double value = runs.values[k];
    const Stretch run = runs.at(k);
    const double entry = std::abs(value - runs.values[k > 0 ? k - 1 : 1]);
    const double exit = std::abs(value - runs.values[k + 1 < count ? k + 1 : k - 1]);
    const Stretch side = k > 0 ? Stretch{k - 9, k} : Stretch{1, 10};
    const bool jumped = entry > 4 * std::min(step_deviation(runs.values, side), 10 * step);
    // A river that runs dry reaches its floor by small steps, or touches it a few times first.
    const auto near = runs.values.begin() + std::max<Index>(k - kReach, 0);
    const bool touches =
        std::count(near, runs.values.begin() + std::min(k + kReach, count), value) > 2;
    const bool resumes = k + 1 < count && exit <= 4 * step_deviation(runs.values, {k + 1, k + 10});
    const bool glides = !jumped && entry < (high - low) / 20 && (value == 0 || resumes);
    if ((value <= low || value >= high) && (glides || (touches && !jumped))) continue;
    if (jumped && value == 0 && is_predicted(series, inputs, run, entry)) continue;
    double usual =
        std::max({common, at_share(runs.lengths, {k - 4, k + 5}, 0.5), habits.at(value)});
    // A stuck sensor jumps when it catches up; a coarse one in a calm just moves on.
    if (common > 1 && std::max(entry, exit) <= 1.5 * step) usual *= 3;
    const double probability = logistic(4 * std::log(run.length() / (kLongRun * usual)));
    if (probability > 0.5) {
      spells.push_back({run, jumped ? Kind::placeholder : Kind::stuck, probability, value});
    }
  }
  return spells;
}

std::vector<bool> islands_of(const Values& y, Gaps gaps) {
  if (gaps == Gaps::none) return std::vector<bool>(y.size());
  std::vector<bool> islands = cut_off(y);
  if (gaps == Gaps::straight) return islands;
  const double small = at_share(y, {0, count_of(y)}, 0.25);
  if (small <= 0) return islands;
  // The floor keeps the step from a count of 1 to one of 0 from being a wide gap.
  const double floor = std::max(deviation_of(changes_over(y, 1)), small / 1000);
  Values logs(y.size());
  for (Index i = 0; i < count_of(y); ++i) logs[i] = std::log(std::max(y[i], 0.0) + floor);
  const std::vector<bool> more = cut_off(logs, std::log(kDeadFactor));
  for (Index i = 0; i < count_of(y); ++i) islands[i] = islands[i] || (more[i] && y[i] < small);
  return islands;
}

std::vector<Fault> island_spells(const Series& series, const std::vector<bool>& islands) {
  const std::vector<Stretch> runs = runs_of(islands);
  const Index points = series.size();
  std::vector<Fault> spells;
  if (is_habit(runs, points)) return spells;
  const double usual_step = runs.empty() ? 0 : step_deviation(series.y, {0, points});
  Witness inputs(series);
  // The chance that an island follows another, if they are scattered.
  const double chance = static_cast<double>(runs.size()) / points;
  for (const Stretch& run : runs) {
    if (run.length() < kShortestSpell) continue;
    const Index reach = std::min<Index>(run.length(), 5);
    Values flanks, edges;
    if (run.begin > 0) {
      flanks.push_back(at_share(series.y, {run.begin - reach, run.begin}, 0.5));
      edges.push_back(at_share(series.y, {run.begin, run.begin + reach}, 0.5));
    }
    if (run.end < points) {
      flanks.push_back(at_share(series.y, {run.end, run.end + reach}, 0.5));
      edges.push_back(at_share(series.y, {run.end - reach, run.end}, 0.5));
    }
    const double outside = middle(flanks), inside = middle(edges), factor = inside / outside;
    const double level = at_share(series.y, run, 0.5), step = step_deviation(series.y, run);

    Fault spell{run, Kind::offset, 0, inside - outside};
    if (at_share(series.y, run, 0.2) == at_share(series.y, run, 0.8) && step < usual_step) {
      spell.kind = Kind::placeholder, spell.size = level;
    } else if (factor > 0 && std::abs(std::log(step / usual_step / factor)) <
                                 std::abs(std::log(step / usual_step))) {
      spell.kind = Kind::scaled, spell.size = factor;
    }
    const bool may_be_real = spell.kind != Kind::placeholder || level == 0;
    if (may_be_real && is_predicted(series, inputs, run, std::abs(level - outside))) continue;
    const bool lasts = flanks.size() == 1 && spell.kind != Kind::placeholder;
    if (lasts && !(spell.kind == Kind::scaled && is_power_of_ten(factor, 0.2))) continue;
    spell.probability =
        logistic(-(run.length() - 1) * std::log(chance) - std::log(runs.size()) - 4);
    if (spell.probability > 0.5) spells.push_back(spell);
  }
  return spells;
}

}  // namespace robustelm::faults

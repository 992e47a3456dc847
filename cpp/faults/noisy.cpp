// Spells of noise: rough stretches that start and stop abruptly, and lead nowhere.
#include "faults/series.hpp"

namespace robustelm::faults {
namespace {

// The share of a noisy spell's steps that are large.
constexpr double kLargeShare = 0.7;
// Noise of this many times the usual is as likely a fault as not.
constexpr double kNoiseFactor = 3;
constexpr Index kBlock = 16;

// The stretches of steps whose log likelihood ratios add up to more than chance gives.
std::vector<Stretch> rough_stretches(const Values& values, double large_step) {
  const Index steps = count_of(values) - 1;
  const auto is_large = [&](Index i) { return std::abs(values[i + 1] - values[i]) > large_step; };
  double usual = 0;
  for (Index i = 0; i < steps; ++i) usual += is_large(i);
  usual = std::max(usual / steps, 0.05);
  // One stray point makes two large steps, so a step counts for half.
  const double large = std::log(kLargeShare / usual) / 2;
  const double small = std::log((1 - kLargeShare) / (1 - usual)) / 2;
  const double enough = std::log(steps) + 1;
  std::vector<Stretch> stretches;
  Stretch best{0, 0};
  double sum = 0, peak = 0;
  for (Index i = 0; i < steps; ++i) {
    sum += is_large(i) ? large : small;
    if (sum > peak) peak = sum, best.end = i + 1;
    if (sum > 0 && sum > peak - enough && i + 1 < steps) continue;
    if (peak > enough) stretches.push_back(best);
    sum = peak = 0, best.begin = i + 1;
  }
  return stretches;
}

// Noise turns back at two steps in three; a storm's rise and fall keep their direction.
double turning_share(const Values& values, Stretch stretch) {
  double turns = 0;
  for (Index i = stretch.begin + 1; i + 1 < stretch.end; ++i) {
    turns += (values[i] > values[i - 1]) != (values[i + 1] > values[i]);
  }
  return turns / (stretch.length() - 2);
}

// The roughness of the rougher blocks of the series, outside the stretches.
double rough_by_nature(const Values& values, const std::vector<Stretch>& stretches) {
  Values blocks;
  auto next = stretches.begin();
  for (Index i = 0; i + kBlock <= count_of(values); i += kBlock) {
    while (next != stretches.end() && next->end <= i) ++next;
    if (next == stretches.end() || next->begin >= i + kBlock) {
      blocks.push_back(step_deviation(values, {i, i + kBlock}));
    }
  }
  return at_share(std::move(blocks), 0.75);
}

}  // namespace

std::vector<Fault> noisy_spells(const Series& series, bool by_misses, double large_step) {
  const Values& values = by_misses ? series.misses : series.y;
  const double deviation = deviation_of(changes_over(values, 1));
  const std::vector<Stretch> stretches = rough_stretches(values, large_step * deviation);
  std::vector<Fault> spells;
  if (stretches.empty()) return spells;
  const Index points = series.size();
  const double by_nature = std::max(deviation, rough_by_nature(values, stretches));
  Values expected(points);
  for (Index i = 0; i < points; ++i) expected[i] = series.y[i] - series.misses[i];
  const double input_steps = step_deviation(expected, {0, points});
  for (const Stretch& steps : stretches) {
    const Stretch spell{steps.begin + (steps.begin > 0), steps.end + (steps.end == points - 1)};
    if (spell.length() < 8 || spell.length() > points / 2) continue;
    const Index reach = std::min(spell.length(), 2 * kBlock);
    const Stretch before{spell.begin - reach, spell.begin}, after{spell.end, spell.end + reach};
    const double inside = step_deviation(values, spell), level = at_share(values, spell, 0.5);
    const double usual =
        std::max({by_nature, step_deviation(values, before), step_deviation(values, after)});
    double moved = kInfinity;
    if (spell.begin > 0) moved = std::abs(level - at_share(values, before, 0.5));
    if (spell.end < points) moved = std::min(moved, std::abs(level - at_share(values, after, 0.5)));
    const double at_edges = std::min(step_deviation(values, {spell.begin, spell.begin + reach}),
                                     step_deviation(values, {spell.end - reach, spell.end}));
    const bool fades = at_edges < std::min(inside / 3, 10 * usual);
    if (turning_share(values, spell) < 0.5 || moved > 4 * inside || fades) continue;
    // Inputs that turn wild or flat are the cause themselves.
    const double of_inputs = step_deviation(expected, spell);
    if (of_inputs > 0 && std::abs(of_inputs - input_steps) > inside / 2) continue;
    const double odds =
        6 * std::log(inside / usual / kNoiseFactor) - 2 * std::log(stretches.size());
    if (odds > 0) spells.push_back({spell, Kind::noisy, logistic(odds), inside / deviation});
  }
  return spells;
}

}  // namespace robustelm::faults

#include "likelihood/histogram.hpp"

#include <algorithm>
#include <cmath>

namespace robustelm {
namespace {

constexpr Index kRowsPerHistogramBin = 40, kMostHistogramBins = 128;
constexpr double kRowsInTail = 20;
// Under a power of 1 a tail has no mean.
constexpr double kLeastTailPower = 1, kMostTailPower = 100;

// Hill's estimate, from the values beyond `start`.
Tail tail_of(const Array& values, const Array& shares, double start) {
  double mass = 0, logs = 0;
  for (Index i = 0; i < values.size(); ++i) {
    if (!(values[i] >= start)) continue;
    mass += shares[i];
    logs += shares[i] * std::log(values[i] / start);
  }
  if (mass == 0) return {};
  return {start, std::min(mass, 1.0),
          std::clamp(mass / (logs + 1e-300), kLeastTailPower, kMostTailPower)};
}

}  // namespace

Range Range::holding(const Array& values, const Array& weights) {
  const auto counted = weights > 0.5 * weights.maxCoeff();
  return {counted.select(values, kInfinity).minCoeff(),
          counted.select(values, -kInfinity).maxCoeff()};
}

Range read_range(const State& state, const std::string& name) {
  const Array& ends = state.array(name, 2, -1e100, 1e100);
  State::require(ends[1] - ends[0] > 1e-100, name);
  return {ends[0], ends[1]};
}

Histogram Histogram::of(const Array& values, const Array& shares, Range bulk, double step,
                        bool skewed) {
  const Index bins = std::clamp<Index>(values.size() / kRowsPerHistogramBin, 1, kMostHistogramBins);
  Histogram result{{bulk.low - step / 2, bulk.high + step / 2}, skewed, Array::Zero(bins), {}};
  Array& masses = result.densities;
  const Array places = result.places(values);
  for (Index i = 0; i < values.size(); ++i) {
    if (places[i] >= 0) masses[static_cast<Index>(places[i])] += shares[i];
  }
  // In steps: a bin is as wide as the whole ones that it holds.
  Array edges = Array::LinSpaced(bins + 1, 0, 1);
  if (skewed) edges *= edges;
  edges = (edges * result.range.length() / step - 0.5).ceil();

  Index first = bins - 1;
  while (first > 0 && masses.tail(bins - first).sum() * values.size() < kRowsInTail) --first;
  if (const double start = result.range.low + step * edges[first]; skewed && first > 0 && start > 0)
    result.tail = tail_of(values, shares, start);
  masses /= step * (edges.tail(bins) - edges.head(bins)).max(1.0);
  return result;
}

Histogram Histogram::from_state(const State& state) {
  Histogram result{read_range(state, "copied"),
                   state.number("copied_skewed") != 0,
                   state.array("copied_densities", State::kAnyLength, 0, 1e100),
                   {}};
  State::require(result.densities.size() > 0, "copied_densities");
  if (const double mass = state.number("copied_tail_mass", 0, 1); mass > 0) {
    result.tail = {state.number("copied_tail_start", 1e-100), mass,
                   state.number("copied_tail_power", kLeastTailPower, kMostTailPower)};
  }
  return result;
}

void Histogram::save(State& state) const {
  state.put("copied", Array{{range.low, range.high}});
  state.put("copied_skewed", skewed);
  state.put("copied_densities", densities);
  state.put("copied_tail_mass", tail.mass);
  if (tail.mass == 0) return;
  state.put("copied_tail_start", tail.start);
  state.put("copied_tail_power", tail.power);
}

Array Histogram::places(const Array& values) const {
  const Array shares = (values - range.low) * (1 / range.length());
  const Array even = skewed ? Array(shares.max(0.0).sqrt()) : shares;
  return (shares >= 0 && even < 1 - 1e-15).select(even * densities.size(), -1.0);
}

Array Histogram::at(const Array& values) const {
  return places(values).binaryExpr(values, [&](double place, double value) {
    if (value >= tail.start)
      return tail.mass * tail.power / value * std::pow(tail.start / value, tail.power);
    return place >= 0 ? densities[static_cast<Index>(place)] : 0.0;
  });
}

}  // namespace robustelm

// The density of some values, constant in each of its bins.
#pragma once

#include "data/state.hpp"

namespace robustelm {

struct Range {
  double low = 0, high = 1;

  // The values that have more than half of the greatest weight.
  static Range holding(const Array& values, const Array& weights);

  double length() const { return high - low; }
};

Range read_range(const State& state, const std::string& name);

// Pareto's law: beyond its start, the mass that is left falls as a power of the value.
struct Tail {
  double start = kInfinity, mass = 0, power = 1;
};

struct Histogram {
  Range range;
  // The bins are even in the square root of the distance from the low end, and a tail stands in for
  // the last of them, so that a value beyond the greatest so far isn't impossible.
  bool skewed = false;
  Array densities;
  Tail tail;

  // Of values that lie `step` apart within `bulk`. Its mass is the sum of their `shares`.
  static Histogram of(const Array& values, const Array& shares, Range bulk, double step,
                      bool skewed);

  static Histogram from_state(const State& state);
  void save(State& state) const;

  Array at(const Array& values) const;

 private:
  // The bin of each value, with a fraction; negative outside the range.
  Array places(const Array& values) const;
};

}  // namespace robustelm

// Small tools for tables of values.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "runtime/scalars.hpp"

namespace robustelm::errors {

using Values = std::vector<double>;

template <class T>
Index size_of(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

inline constexpr double kPi = 3.141592653589793;

inline double sum_of(const Values& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}
inline double square(double x) { return x * x; }

// Numbers from 0 to 1 that are spread evenly, however few of them are taken.
inline double golden_turn(Index k) {
  const double turns = (k + 1) * 0.6180339887498949;
  return turns - std::floor(turns);
}

// Where a number lies among ascending knots, of which there are at least two.
struct Place {
  Index left = 0;
  double part = 0;  // of the way to the next knot; outside [0, 1] beyond the ends

  static Place among(const Values& knots, double x) {
    Index left = 0;
    for (Index count = size_of(knots) - 1; count > 1; count -= count / 2)
      left += knots[left + count / 2] <= x ? count / 2 : 0;
    return {left, (x - knots[left]) / (knots[left + 1] - knots[left])};
  }
  static Place within(const Values& knots, double x) {
    return among(knots, std::clamp(x, knots.front(), knots.back()));
  }

  // Of a number no less than this one, and seldom much more.
  Place moved(const Values& knots, double x) const {
    Index next = left;
    while (next + 2 < size_of(knots) && knots[next + 1] <= x) ++next;
    return {next, (x - knots[next]) / (knots[next + 1] - knots[next])};
  }

  double of(const double* table) const {
    return table[left] + part * (table[left + 1] - table[left]);
  }
  double of(const Values& table) const { return of(table.data()); }
  // The transpose of `of`.
  void add(double amount, double* table) const {
    table[left] += (1 - part) * amount;
    table[left + 1] += part * amount;
  }
};

// 0 up to `from`, 1 beyond `to`, and smooth between.
inline double ramp(double x, double from, double to) {
  const double t = std::clamp((x - from) / (to - from), 0.0, 1.0);
  return t * t * (3 - 2 * t);
}

// Quicker than std::asinh, and as good where an absolute error of 1e-16 doesn't matter.
inline double arcsinh(double x) {
  return std::copysign(std::log(std::abs(x) + std::sqrt(1 + x * x)), x);
}

// exp(x) - 1 and log(1 + x). Most cells are narrow, and a series is then much quicker.
inline double grown(double x) {
  if (!(std::abs(x) < 0.01)) return std::exp(x) - 1;
  return x + x * x * (1.0 / 2 + x * (1.0 / 6 + x * (1.0 / 24 + x * (1.0 / 120))));
}
inline double growth(double x) {
  if (!(std::abs(x) < 0.01)) return std::log(1 + x);
  return x - x * x * (1.0 / 2 - x * (1.0 / 3 - x * (1.0 / 4 - x * (1.0 / 5))));
}

inline double logistic(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace robustelm::errors

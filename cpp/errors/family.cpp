#include "errors/family.hpp"

#include <algorithm>
#include <cmath>

namespace robustelm {
namespace {

bool is_count(double value) { return value >= 0 && std::abs(value - std::round(value)) <= 1e-4; }

Index whole_numbers(const Vector& values) {
  return std::count_if(values.begin(), values.end(), is_count);
}

// Where most counts are 0, the wrong values may outnumber the other sound ones.
bool are_mostly_counts(const Vector& values) {
  const Index whole = whole_numbers(values), zeros = std::count(values.begin(), values.end(), 0.0);
  return 2 * whole > values.size() && 5 * (whole - zeros) >= values.size() - zeros;
}

bool are_equal(const Vector& weights) { return weights.minCoeff() == weights.maxCoeff(); }

}  // namespace

std::optional<Family> family_named(std::string_view name) {
  for (const Family family : {kReal, kPositive, kCount}) {
    if (name == kFamilyNames[family]) return family;
  }
  return {};
}

std::optional<Objection> objection_to(Family family, const Vector& y, const Vector& weights) {
  const auto is_negative = [](double value) { return value < 0; };
  if (family != kReal && 2 * std::count_if(y.begin(), y.end(), is_negative) > y.size()) {
    return Objection{"needs targets of at least 0, but most are negative",
                     std::find_if(y.begin(), y.end(), is_negative) - y.begin()};
  }
  if (family != kCount || !are_equal(weights) || are_mostly_counts(y)) return {};
  return Objection{
      "needs whole numbers, or rates with their exposures as sample_weight, but most targets are "
      "fractions",
      std::find_if_not(y.begin(), y.end(), is_count) - y.begin()};
}

double exposure_per_weight(const Vector& y, const Vector& weights) {
  if (are_equal(weights)) return 0;
  const Vector counts = y.cwiseProduct(weights);
  double least = kInfinity;
  for (const double count : counts) least = count > 0 ? std::min(least, count) : least;
  const Index whole = whole_numbers(y), others = y.size() - std::count(y.begin(), y.end(), 0.0);
  // Only the weights' ratios matter, so the least count is taken for 1 if they are rescaled.
  for (const double factor : {1 / least, 1.0}) {
    const Vector scaled = factor * counts;
    if (factor > 0 && 10 * (whole_numbers(scaled) - whole) > others && are_mostly_counts(scaled))
      return factor;
  }
  return 0;
}

}  // namespace robustelm

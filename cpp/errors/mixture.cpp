#include "errors/mixture.hpp"

namespace robustelm::errors {
namespace {

// In usual misses: the free laws explain no target nearer than the first, and all beyond the
// second.
constexpr double kNear = 1.3, kFar = 2.7;
// The same for the law of ratios, in their logarithm.
constexpr double kLeastSlip = 0.3, kPlainSlip = 0.6;
// In usual misses: where an atom is tolerated by half.
constexpr double kAtomReach = 4.5, kIsolationDoubt = 0.2, kMajorityTolerance = 0.6;
constexpr double kValueBin = 0.4, kShiftBin = 0.3, kRatioBin = 0.25, kLimitBin = 0.2;
// In usual misses: how far the noise blurs the place where added amounts begin.
constexpr double kBlur = 2.5;
// With fewer errors, `rough_doubt` takes its short cut.
constexpr double kCleanShare = 0.01;

const Values& unit_limits() {
  static const Values limits = [] {
    Values all;
    for (Index j = 1; j <= kLimits; ++j) all.push_back(std::sinh(j * kLimitBin));
    return all;
  }();
  return limits;
}

}  // namespace

Mixture Mixture::blank() const {
  Mixture other;
  other.axis = axis, other.exposure = exposure, other.least = least,
  other.expected_share = expected_share;
  return other;
}

double Mixture::limit(Index j) const { return shift_unit * unit_limits()[j]; }

Values Mixture::heights(Values of) const {
  for (const Index first : {kRaised, kLowered}) {
    double sum = 0;
    for (Index j = kLimits - 1; j >= 0; --j) of[first + j] = sum += of[first + j] / limit(j);
  }
  return of;
}

Values Mixture::pulls_on_weights(Values pulls) const {
  for (const Index first : {kRaised, kLowered}) {
    double sum = 0;
    for (Index j = 0; j < kLimits; ++j) pulls[first + j] = (sum += pulls[first + j]) / limit(j);
  }
  return pulls;
}

Values Mixture::wrong_heights() const {
  Values wrong = weights;
  for (Index j = 0; j < kComponents; ++j) wrong[j] *= 1 - cleared[j];
  return heights(std::move(wrong));
}

double Mixture::tolerance(Index atom, double distance) const {
  if (axis.atoms[atom] < least) return 0;
  const double near = 1 / (1 + square(square(distance / kAtomReach)));
  return atom == axis.majority ? std::max(near, kMajorityTolerance)
                               : near * (1 - kIsolationDoubt * axis.isolations[atom]);
}

double Mixture::as_copy(const Row& row) const {
  const auto below = [&](const Place& end) {
    return Place{end.left, std::clamp(end.part, 0.0, 1.0)}.of(copied);
  };
  return std::max(below(row.high) - below(row.low), 0.0) +
         (row.atom < 0 ? 0 : copied[size_of(axis.knots) + row.atom]);
}

Row Mixture::row(const Forecast& forecast) const {
  const double level = axis.scaled(forecast.mean);
  Row row;
  row.level = Place::within(levels, level);
  row.centre = Place::among(axis.knots, level + row.level.of(offsets));
  row.expected = level + row.level.of(biases);
  row.widening = forecast.widening;
  if (exposure > 0 && forecast.exposure > 0)
    row.widening *= std::sqrt(exposure / forecast.exposure);
  return row;
}

Row Mixture::row(const Forecast& forecast, double y) const {
  Row row = this->row(forecast);
  const double v = axis.scaled(y), half = half_cell(v, forecast.exposure);
  row.low = Place::among(axis.knots, v - half);
  row.high = row.low.moved(axis.knots, v + half);
  const double miss = v - row.expected, distance = miss / usual_miss(row);
  row.far = ramp(std::abs(distance), kNear, kFar);
  if (y < least) row.high = row.low, row.far = 1;
  row.atom = static_cast<int>(axis.atom_at(y));
  row.tolerance = row.atom < 0 ? 0 : tolerance(row.atom, distance);

  int term = 0;
  const auto add = [&](Index component, double chance) {
    row.components[term] = static_cast<int>(component);
    row.chances[term++] = chance;
  };
  // The position and the cell's width are measured in bins.
  const auto add_triangles = [&](Index first, Index end, double position, double width) {
    position += (end - first) / 2;
    const bool inside = position >= 0 && position < end - first - 1;
    const Index left = inside ? static_cast<Index>(position) : 0;
    const double chance = inside ? row.far * std::min(width, 1.0) : 0,
                 part = inside ? position - left : 0;
    add(first + left, (1 - part) * chance);
    add(first + left + 1, part * chance);
  };
  const double u = row.far > 0 ? arcsinh(v) : 0, u_width = 2 * half / std::sqrt(1 + v * v);
  add_triangles(kValues, kShifts, u / kValueBin, u_width / kValueBin);
  const double size = arcsinh(std::abs(miss) / shift_unit);
  add_triangles(kShifts, kRatios, std::copysign(size, miss) / kShiftBin,
                2 * half / std::sqrt(miss * miss + shift_unit * shift_unit) / kShiftBin);
  const double ratio = y / axis.plain(row.expected);
  const bool has_ratio = axis.has_one_sign && row.far > 0 && ratio > 0;
  const double log_ratio = has_ratio ? std::log(ratio) : kInfinity;
  const double is_slip = ramp(std::abs(log_ratio), kLeastSlip, kPlainSlip);
  add_triangles(kRatios, kRaised, log_ratio / kRatioBin,
                is_slip * 2 * half * axis.unit / std::abs(y) / kRatioBin);

  const bool reached = size / kLimitBin < kLimits;
  const Index bin = reached ? static_cast<Index>(size / kLimitBin) : 0;
  const double above = ramp(distance, -kBlur, kBlur);
  add(kRaised + bin, reached * 2 * half * above);
  add(kLowered + bin, reached * 2 * half * (1 - above));
  add(kCopied, as_copy(row));
  add(kWild, row.far * std::min(u_width * 3 / (kPi * (9 + u * u)), 1.0));
  add(kPlaceholders + std::max(row.atom, 0), row.atom >= 0 && row.atom != axis.majority);
  return row;
}

Scales::Scales(const Mixture& mixture)
    : mixture_(mixture),
      all_(mixture.heights(mixture.weights)),
      wrong_(mixture.wrong_heights()),
      sound_(1 - mixture.share()) {
  double wrong = 0;
  for (Index j = 0; j < kComponents; ++j) wrong += mixture.weights[j] * (1 - mixture.cleared[j]);
  is_clean_ = wrong < kCleanShare;
}

double Scales::rough_doubt(const Forecast& forecast, double y) const {
  const Mixture& m = mixture_;
  if (is_clean_ && y >= m.least) {
    const double level = m.axis.scaled(forecast.mean);
    const Place place = Place::within(m.levels, level);
    if (std::abs(m.axis.scaled(y) - level - place.of(m.biases)) < kFar * m.usual_miss(forecast))
      return 0;
  }
  return weigh(m.row(forecast, y)).doubt;
}

}  // namespace robustelm::errors

#include "likelihood/error_model.hpp"

#include <cmath>

#include "likelihood/parts.hpp"
#include "likelihood/ties.hpp"

namespace robustelm {
namespace {

// Further than this, a target is still wild and can be squared.
constexpr double kFurthestValue = 1e30;
// The spreads from the centre at which an atom is as much far as near.
constexpr double kNearSpreads = 2.8;
constexpr double kFarRanges = 2;
constexpr double kMostAtomMass = 0.9999;

// What a sound value is multiplied by, for the kinds from kFlipped on.
constexpr double kFactors[] = {-1, 10, 100, 1000, 0.1, 0.01, 0.001};
constexpr Cause kCauseOf[kErrorKinds] = {kUnexplained, kUnexplained, kUnexplained, kUnexplained,
                                         kOtherRow,    kWrongSign,   kTooLarge,    kTooLarge,
                                         kTooLarge,    kTooSmall,    kTooSmall,    kTooSmall};

// Of a uniform value in the range, plus a uniform one within `blur` of 0.
Array blurred_density(const Array& values, Range range, double blur) {
  const auto passed = [&](double edge) { return ((values - edge) / blur).max(-1.0).min(1.0); };
  return (passed(range.low) - passed(range.high)) / (2 * range.length());
}

}  // namespace

Forecast Forecast::segment(Index begin, Index count) const {
  return {mean.segment(begin, count), widening.segment(begin, count),
          exposure.size() > 0 ? Array(exposure.segment(begin, count)) : Array()};
}

Array Grid::off(const Array& y) const {
  if (step == 0) return Array::Zero(y.size());
  const Array steps = ((y - origin) / step).max(-kFurthestValue).min(kFurthestValue);
  return ((steps - steps.round()).abs() > kGridTolerance).cast<double>();
}

Array Grid::chances(const Array& off, double share_off) const {
  return step > 0 ? Array(1 - share_off + off * (2 * share_off - 1)) : Array(1 - off);
}

double ErrorModel::error_share() const {
  double share = shares.sum();
  for (const Atom& atom : atoms) share += atom.placeholder;
  return share;
}

Array ErrorModel::scaled(const Array& y) const {
  return ((y - origin) / unit).max(-kFurthestValue).min(kFurthestValue);
}

Outlook ErrorModel::outlook(const Forecast& forecast) const {
  Outlook rows;
  rows.mean = scaled(forecast.mean);
  rows.widening = forecast.widening;
  rows.exposure = forecast.exposure.size() > 0
                      ? forecast.exposure
                      : Array(Array::Constant(rows.mean.size(), usual_exposure));
  rows.level = root_of(rows.mean, law->power());
  rows.places = Places(knots, rows.level);
  law->describe(rows);
  return rows;
}

Array ErrorModel::plain_spreads(const Outlook& rows, bool above) const {
  const int power = law->power();
  if (power == 1) return above ? rows.above : rows.below;
  const auto plain = [&](const Array& roots) -> Array {
    const Array squares = roots.max(0.0).square();
    return power == 2 ? squares : squares.square();
  };
  const Array centre = rows.centre.max(rows.below / 2);
  return above ? plain(centre + rows.above) - plain(centre)
               : plain(centre) - plain(centre - rows.below);
}

Array ErrorModel::plain_centres(const Outlook& rows) const {
  const Array centres = law->power() == 1 ? rows.centre : Array(rows.centre.max(0.0).square());
  return law->power() == 4 ? Array(centres.square()) : centres;
}

Array ErrorModel::usual_sound(const Outlook& rows) const {
  const Array centres = plain_centres(rows);
  return atoms.empty() ? centres : Array(centres.min(rows.mean));
}

Array ErrorModel::nearness(const Outlook& rows, const Atom& atom) const {
  if (atom.value < 0 && !kFamilies[family]->takes_negatives) return Array::Zero(rows.mean.size());
  const Array gaps = scaled(Array::Constant(1, atom.value))[0] - plain_centres(rows);
  const Array spreads = (gaps > 0).select(plain_spreads(rows, true), plain_spreads(rows, false));
  const Array squares = (gaps / (kNearSpreads * spreads)).square().min(1e20);
  return 1 / (1 + squares.square().square());
}

Array ErrorModel::scaled_atoms() const {
  Array values(atoms.size());
  for (Index k = 0; k < values.size(); ++k) values[k] = atoms[k].value;
  return scaled(values);
}

Array ErrorModel::are_far(const Array& values) const {
  const double margin = kFarRanges * wild.length();
  return (values < wild.low - margin || values > wild.high + margin).cast<double>();
}

Eigen::ArrayXXd ErrorModel::atom_masses(const Outlook& rows) const {
  Eigen::ArrayXXd masses(rows.mean.size(), atoms.size());
  for (Index k = 0; k < masses.cols(); ++k) {
    masses.col(k) = rows.places.interpolate(atoms[k].rates);
    if (atoms[k].doubted) masses.col(k) *= nearness(rows, atoms[k]);
  }
  if (atoms.empty()) return masses;
  return masses.colwise() * (kMostAtomMass / masses.rowwise().sum().max(kMostAtomMass));
}

Array ErrorModel::shifted_density(const Outlook& rows, const Eigen::ArrayXXd& masses,
                                  const Array& values, Range amounts, double sign) const {
  const Array rest = 1 - masses.rowwise().sum();
  const Array places = scaled_atoms();
  const auto shares_below = [&](const Array& ends) {
    Array shares = rest * law->rough_shares_below(rows, ends);
    for (Index k = 0; k < masses.cols(); ++k) {
      shares += masses.col(k) * ((ends - places[k]) / atom_width + 0.5).max(0.0).min(1.0);
    }
    return shares;
  };
  return (shares_below(values - sign * amounts.low) - shares_below(values - sign * amounts.high))
             .abs() /
         amounts.length();
}

Densities ErrorModel::densities(const Outlook& rows, const Array& y, bool every_kind) const {
  const Array values = scaled(y);
  const Eigen::ArrayXXd masses = atom_masses(rows);
  const Array rest = 1 - masses.rowwise().sum();
  const Array off = grid.off(y);
  const auto by_grid = [&](double share_off) { return grid.chances(off, share_off); };
  const Array as_sound = by_grid(grid.sound_off);
  Array usual = as_sound * copied.at(values);
  Densities result{rest * as_sound * law->density(rows, values),
                   Array::Zero(y.size()),
                   {},
                   Eigen::ArrayXXd::Zero(y.size(), kErrorKinds)};
  for (Index k = 0; k < masses.cols(); ++k) {
    const auto has_it = y == atoms[k].value;
    if (!law->is_discrete()) result.sound = has_it.select(masses.col(k) / atom_width, result.sound);
    usual = has_it.select(atoms[k].usual / atom_width, usual);
    result.placeholder = has_it.select(atoms[k].placeholder / atom_width, result.placeholder);
  }
  result.missed = (1 - error_share()) * missed_share * usual;
  result.sound = (1 - error_share()) * (1 - missed_share) * result.sound + result.missed;

  if (!kFamilies[family]->takes_negatives) {
    for (Array* term : {&result.sound, &result.missed, &usual}) *term = (y < 0).select(0.0, *term);
  }

  const auto is_wanted = [&](Index kind) { return every_kind || shares[kind] > 0; };
  result.kinds.col(kWild) = (1 - far_share + (2 * far_share - 1) * are_far(values)) / wild.length();
  result.kinds.col(kStray) = blurred_density(values, stray, 0.03 * stray.length());
  if (is_wanted(kRaised))
    result.kinds.col(kRaised) = shifted_density(rows, masses, values, raised, 1);
  if (is_wanted(kLowered))
    result.kinds.col(kLowered) = shifted_density(rows, masses, values, lowered, -1);
  if (grid.step > 0) result.kinds.leftCols(kCopied).colwise() *= by_grid(grid.wrong_off);
  result.kinds.col(kCopied) = usual;
  for (Index kind = kFlipped; kind < kErrorKinds; ++kind) {
    if (!is_wanted(kind)) continue;
    const double factor = kFactors[kind - kFlipped];
    result.kinds.col(kind) =
        (y == 0).select(0.0, rest * by_grid(std::abs(factor) < 1 ? 0.5 : grid.sound_off) *
                                 law->density(rows, scaled(y / factor)) / std::abs(factor));
  }
  return result;
}

Array ErrorModel::beliefs(const Runtime& runtime, const Forecast& forecast, const Array& y,
                          Array* density) const {
  Array result(y.size());
  if (density) density->resize(y.size());
  for_each_part(runtime, y.size(), [&](Index begin, Index count) {
    const Densities terms =
        densities(outlook(forecast.segment(begin, count)), y.segment(begin, count));
    const Array total = terms.total(shares);
    result.segment(begin, count) = terms.sound / total;
    if (density) density->segment(begin, count) = total;
  });
  return result;
}

Matrix ErrorModel::causes(const Runtime& runtime, const Forecast& forecast, const Array& y) const {
  Matrix result = Matrix::Zero(y.size(), kCauses);
  for_each_part(runtime, y.size(), [&](Index begin, Index count) {
    const Densities terms =
        densities(outlook(forecast.segment(begin, count)), y.segment(begin, count));
    const Array total = terms.total(shares);
    auto part = result.middleRows(begin, count).array();
    part.col(kPlaceholder) = terms.placeholder / total;
    for (Index kind = 0; kind < kErrorKinds; ++kind) {
      part.col(kCauseOf[kind]) += shares[kind] * terms.kinds.col(kind) / total;
    }
  });
  return result;
}

}  // namespace robustelm

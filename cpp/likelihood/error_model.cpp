#include "likelihood/error_model.hpp"

#include <cmath>

#include "likelihood/student_law.hpp"
#include "likelihood/ties.hpp"

namespace robustelm {
namespace {

// Further than this, a target is still wild and can be squared.
constexpr double kFurthestValue = 1e30;
// The spreads from the centre at which an atom is as much far as near.
constexpr double kNearSpreads = 2.8;
constexpr double kMostAtomMass = 0.9999, kGridTolerance = 0.01;
constexpr Index kJudgedRows = 1024;

// What a sound value is multiplied by, for the kinds from kFlipped on.
constexpr double kFactors[] = {-1, 10, 100, 1000, 0.1, 0.01, 0.001};
constexpr Cause kCauseOf[kErrorKinds] = {kUnexplained, kUnexplained, kUnexplained, kUnexplained,
                                         kOtherRow,    kWrongSign,   kTooLarge,    kTooLarge,
                                         kTooLarge,    kTooSmall,    kTooSmall,    kTooSmall};

// Of a uniform value in the range, plus a uniform one within `blur` of 0.
template <class Blur>
Array blurred_density(const Array& values, Range range, const Blur& blur) {
  const auto passed = [&](double edge) { return ((values - edge) / blur).max(-1.0).min(1.0); };
  return (passed(range.low) - passed(range.high)) / (2 * (range.high - range.low));
}

Range read_range(const State& state, const std::string& name) {
  const Array& ends = state.array(name, 2, -1e100, 1e100);
  State::require(ends[1] - ends[0] > 1e-100, name);
  return {ends[0], ends[1]};
}

void for_each_part(const Runtime& runtime, Index rows, Callback<void(Index, Index)> body) {
  const Blocks parts{rows, kJudgedRows};
  runtime.run(runtime.threads_for(parts.count(), 1000.0 * rows), parts.count(),
              [&](Index part, int) { body(parts.begin(part), parts.length(part)); });
}

// One row's sound targets: the atoms, and the law for what they leave.
struct SoundTargets {
  const ErrorModel& model;
  const Outlook& rows;
  const Eigen::ArrayXXd& masses;
  const Array& atoms;  // scaled
  Index row;

  double rest() const { return 1 - masses.row(row).sum(); }

  double share_below(double y) const {
    return (atoms < y).select(masses.row(row).transpose(), 0.0).sum() +
           rest() * model.law->share_below(rows, row, y);
  }
  double share_up_to(double y) const {
    return (atoms <= y).select(masses.row(row).transpose(), 0.0).sum() +
           rest() * model.law->share_up_to(rows, row, y);
  }
  double quantile(double share) const {
    for (Index k = 0; k < atoms.size(); ++k) {
      if (masses(row, k) == 0) continue;
      const double below = rest() * model.law->share_below(rows, row, atoms[k]);
      if (share <= below) break;
      if (share <= below + masses(row, k)) return atoms[k];
      share -= masses(row, k);
    }
    return model.law->quantile(rows, row, share / rest());
  }

  // An end that falls on an atom or a count takes in more than its half, and the other gives way.
  std::pair<double, double> interval(double coverage) const {
    double low = quantile((1 - coverage) / 2);
    const double under = share_below(low);
    double high = quantile(under + coverage);
    const double beyond = share_up_to(high) - under - coverage;
    if (!model.law->is_discrete()) {
      if (beyond > 1e-6) low = std::max(low, quantile(under + beyond));
    } else if (high > low && under + coverage - share_below(high) < beyond) {
      high = quantile(share_below(high) - 1e-12);  // one count fewer is nearer the coverage
    }
    return {low, std::max(low, high)};
  }
};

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

State ErrorModel::state() const {
  State state;
  state.put("family", static_cast<double>(family));
  state.put("origin", origin);
  state.put("unit", unit);
  state.put("usual_exposure", usual_exposure);
  state.put("discrete", law->is_discrete());
  law->save(state);
  state.put("knots", knots);
  const Index count = static_cast<Index>(atoms.size());
  Array values(count), placeholders(count), doubted(count), rates(count * knots.size());
  for (Index k = 0; k < count; ++k) {
    values[k] = atoms[k].value, placeholders[k] = atoms[k].placeholder,
    doubted[k] = atoms[k].doubted;
    rates.segment(k * knots.size(), knots.size()) = atoms[k].rates;
  }
  state.put("atoms", values);
  state.put("atom_placeholders", placeholders);
  state.put("atom_doubted", doubted);
  state.put("atom_rates", rates);
  state.put("atom_width", atom_width);
  state.put("shares", shares);
  state.put("wild_span", wild_span);
  for (const auto& [name, range] :
       {std::pair("stray", stray), {"raised", raised}, {"lowered", lowered}, {"copied", copied}}) {
    state.put(name, Array{{range.low, range.high}});
  }
  state.put("copied_densities", copied_densities);
  state.put("missed_share", missed_share);
  state.put("grid_origin", grid.origin);
  state.put("grid_step", grid.step);
  state.put("off_grid", Array{{grid.sound_off, grid.wrong_off}});
  state.put("deviation", deviation);
  return state;
}

ErrorModel ErrorModel::from_state(const State& state) {
  ErrorModel model;
  model.family = static_cast<Index>(state.number("family", 0, kFamilyCount - 1));
  model.origin = state.number("origin");
  model.unit = state.number("unit", 1e-300);
  model.usual_exposure = state.number("usual_exposure", 1e-300);
  model.knots = state.array("knots", State::kAnyLength, -1e100, 1e100);
  const Index knots = model.knots.size();
  State::require(
      knots >= 2 && (model.knots.tail(knots - 1) - model.knots.head(knots - 1) > 1e-100).all(),
      "knots");
  model.law =
      state.number("discrete") != 0 ? load_count_law(state) : load_student_law(state, knots);
  const Array& values = state.array("atoms", State::kAnyLength);
  const Index count = values.size();
  State::require(count <= kMostAtoms && std::is_sorted(values.begin(), values.end()), "atoms");
  for (Index k = 0; k < count; ++k) {
    model.atoms.push_back({values[k],
                           state.array("atom_rates", count * knots, 0, 1).segment(k * knots, knots),
                           state.array("atom_placeholders", count, 0, 1)[k],
                           state.array("atom_doubted", count)[k] != 0});
  }
  model.atom_width = state.number("atom_width", 1e-100);
  model.shares = state.array("shares", kErrorKinds, 0, 1);
  State::require(model.shares[kWild] > 1e-100 && model.error_share() < 1, "shares");
  model.wild_span = state.number("wild_span", 1e-100, 1e100);
  model.stray = read_range(state, "stray");
  model.raised = read_range(state, "raised");
  model.lowered = read_range(state, "lowered");
  model.copied = read_range(state, "copied");
  model.copied_densities = state.array("copied_densities", State::kAnyLength, 0, 1e100);
  model.missed_share = state.number("missed_share", 0, 1);
  const Array& off_grid = state.array("off_grid", 2, 1e-100, 1 - 1e-9);
  model.grid = {state.number("grid_origin"), state.number("grid_step", 0), off_grid[0],
                off_grid[1]};
  model.deviation = state.number("deviation", 0);
  return model;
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

Eigen::ArrayXXd ErrorModel::atom_masses(const Outlook& rows) const {
  Eigen::ArrayXXd masses(rows.mean.size(), atoms.size());
  for (Index k = 0; k < masses.cols(); ++k) {
    masses.col(k) = rows.places.interpolate(atoms[k].rates);
    if (atoms[k].doubted) masses.col(k) *= nearness(rows, atoms[k]);
  }
  if (atoms.empty()) return masses;
  return masses.colwise() * (kMostAtomMass / masses.rowwise().sum().max(kMostAtomMass));
}

Densities ErrorModel::densities(const Outlook& rows, const Array& y, bool every_kind) const {
  const Array values = scaled(y);
  const Eigen::ArrayXXd masses = atom_masses(rows);
  const Array rest = 1 - masses.rowwise().sum();
  const Array off = grid.off(y);
  const auto by_grid = [&](double share_off) -> Array {
    return grid.step > 0 ? Array(1 - share_off + off * (2 * share_off - 1)) : Array(1 - off);
  };
  const Array as_sound = by_grid(grid.sound_off);
  Array usual = Array::Zero(y.size());
  const double bins = static_cast<double>(copied_densities.size());
  for (Index i = 0; i < y.size(); ++i) {
    const double bin = (values[i] - copied.low) * (bins / (copied.high - copied.low));
    if (bin >= 0 && bin < bins) usual[i] = as_sound[i] * copied_densities[static_cast<Index>(bin)];
  }
  Densities result{rest * as_sound * law->density(rows, values),
                   Array::Zero(y.size()),
                   {},
                   Eigen::ArrayXXd::Zero(y.size(), kErrorKinds)};
  for (Index k = 0; k < masses.cols(); ++k) {
    const auto has_it = y == atoms[k].value;
    if (!law->is_discrete()) result.sound = has_it.select(masses.col(k) / atom_width, result.sound);
    result.placeholder = has_it.select(atoms[k].placeholder / atom_width, result.placeholder);
  }
  result.missed = (1 - error_share()) * missed_share * usual;
  result.sound = (1 - error_share()) * (1 - missed_share) * result.sound + result.missed;

  if (!kFamilies[family]->takes_negatives) {
    for (Array* term : {&result.sound, &result.missed, &usual}) *term = (y < 0).select(0.0, *term);
  }

  const auto is_wanted = [&](Index kind) { return every_kind || shares[kind] > 0; };
  result.kinds.col(kWild) = 1 / wild_span;
  result.kinds.col(kStray) = blurred_density(values, stray, 0.03 * (stray.high - stray.low));
  if (is_wanted(kRaised) || is_wanted(kLowered)) {
    const Array blur = plain_spreads(rows, true) + plain_spreads(rows, false);
    const Array gaps = values - usual_sound(rows);
    result.kinds.col(kRaised) = blurred_density(gaps, raised, blur);
    result.kinds.col(kLowered) = blurred_density(-gaps, lowered, blur);
  }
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

Matrix ErrorModel::intervals(const Runtime& runtime, const Forecast& forecast,
                             double coverage) const {
  Array values(atoms.size());
  for (Index k = 0; k < values.size(); ++k) values[k] = atoms[k].value;
  const Array scaled_values = scaled(values);
  const auto restored = [&](double end) {
    for (Index k = 0; k < values.size(); ++k) {
      if (end == scaled_values[k]) return values[k];
    }
    const double plain = origin + unit * end;
    if (law->is_discrete() && usual_exposure == 1 && forecast.exposure.size() == 0)
      return std::round(plain);
    return kFamilies[family]->takes_negatives ? plain : std::max(plain, 0.0);
  };
  Matrix ends(forecast.mean.size(), 2);
  for_each_part(runtime, ends.rows(), [&](Index begin, Index count) {
    const Outlook rows = outlook(forecast.segment(begin, count));
    const Eigen::ArrayXXd masses = atom_masses(rows);
    for (Index i = 0; i < count; ++i) {
      const auto [low, high] =
          SoundTargets{*this, rows, masses, scaled_values, i}.interval(coverage);
      ends.row(begin + i) << restored(low), restored(high);
    }
  });
  return ends;
}

}  // namespace robustelm

// The ranges that hold a given share of an error model's sound targets.
#include <cmath>

#include "likelihood/error_model.hpp"
#include "likelihood/parts.hpp"

namespace robustelm {
namespace {

// One row's sound targets: the atoms, and the law for what they leave.
struct SoundTargets {
  const ErrorModel& model;
  const ShareCorrection& correction;
  const Outlook& rows;
  const Eigen::ArrayXXd& masses;
  const Array& atoms;  // scaled
  Index row;

  double rest() const { return 1 - masses.row(row).sum(); }

  // A root's law puts all that would be negative at 0.
  bool has_mass(double y) const {
    return model.law->is_discrete() || (atoms == y).any() || (y == 0 && model.law->power() > 1);
  }

  double share_below(double y) const {
    return corrected((atoms < y).select(masses.row(row).transpose(), 0.0).sum() +
                     rest() * model.law->share_below(rows, row, y));
  }
  double share_up_to(double y) const {
    return corrected((atoms <= y).select(masses.row(row).transpose(), 0.0).sum() +
                     rest() * model.law->share_up_to(rows, row, y));
  }
  double corrected(double share) const { return correction.apply(rows.places, row, share); }

  double quantile(double share) const {
    share = correction.undo(rows.places, row, share);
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
    const double under = has_mass(low) ? share_below(low) : (1 - coverage) / 2;
    double high = quantile(under + coverage);
    const double beyond = has_mass(high) ? share_up_to(high) - under - coverage : 0;
    if (!model.law->is_discrete()) {
      if (beyond > 1e-6) low = std::max(low, quantile(under + beyond));
    } else if (high > low && under + coverage - share_below(high) < beyond) {
      high = quantile(share_below(high) - 1e-9);  // one count fewer is nearer the coverage
    }
    return {low, std::max(low, high)};
  }
};

}  // namespace

ShareCorrection ErrorModel::share_correction(const Outlook& rows, const Array& y,
                                             const Array& weights) const {
  const Array values = scaled(y), scaled_values = scaled_atoms();
  const Eigen::ArrayXXd masses = atom_masses(rows);
  const ShareCorrection none;
  Array below = Array::Zero(y.size()), up_to = below;
  for (Index i = 0; i < y.size(); ++i) {
    if (weights[i] == 0) continue;
    const SoundTargets sound{*this, none, rows, masses, scaled_values, i};
    below[i] = sound.share_below(values[i]);
    up_to[i] = sound.has_mass(values[i]) ? sound.share_up_to(values[i]) : below[i];
  }
  return ShareCorrection::of(rows.places, below, up_to, weights);
}

Matrix ErrorModel::intervals(const Runtime& runtime, const Forecast& forecast,
                             double coverage) const {
  const Array scaled_values = scaled_atoms();
  const auto restored = [&](double end) {
    for (Index k = 0; k < scaled_values.size(); ++k) {
      if (end == scaled_values[k]) return atoms[k].value;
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
          SoundTargets{*this, true_shares, rows, masses, scaled_values, i}.interval(coverage);
      ends.row(begin + i) << restored(low), restored(high);
    }
  });
  return ends;
}

}  // namespace robustelm

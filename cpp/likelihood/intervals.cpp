// The ranges that hold a given share of an error model's sound targets.
#include <cmath>

#include "likelihood/error_model.hpp"
#include "likelihood/parts.hpp"

namespace robustelm {
namespace {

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

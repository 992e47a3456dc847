// What the targets alone say: their unit, their grid and the values that recur.
#pragma once

#include "data/order.hpp"
#include "errors/values.hpp"

namespace robustelm::errors {

// The model works on v = (y - centre) / unit, so that the units of y can't matter.
struct Axis {
  static constexpr double kFurthest = 1e12, kResolution = 1e-6;
  static constexpr Index kMostAtoms = 12;

  double centre = 0, unit = 1;
  double step = 0;      // between neighbouring values, in v; 0 unless most targets are tied
  Values atoms;         // in y, ascending: values that are commoner than their neighbours together
  Values isolations;    // from 0 to 1: whether a wide gap parts each atom from the other targets
  Index majority = -1;  // the atom, if any, that is too common to be an error
  bool has_one_sign = false;  // nearly all targets do
  Values knots;               // in v: where the model's functions of a target are tabulated

  static Axis of(const Values& y, const Values& counts);

  double scaled(double y) const { return std::clamp((y - centre) / unit, -kFurthest, kFurthest); }
  double plain(double v) const { return centre + unit * v; }
  // A target stands for all values within this distance of it.
  double half_cell(double v) const { return step / 2 + kResolution * std::max(1.0, std::abs(v)); }
  // Its position among the atoms, or -1.
  Index atom_at(double y) const {
    for (Index j = 0; j < size_of(atoms); ++j) {
      if (std::abs(y - atoms[j]) <= kResolution * unit) return j;
    }
    return -1;
  }
};

// The least value that has this share of the weight at or below it. `order` sorts the values.
double quantile_of(const Values& values, const Values& weights, const std::vector<Index>& order,
                   double share);

inline std::vector<Index> order_of(const Values& values) {
  return ascending_order(values.data(), size_of(values));
}

}  // namespace robustelm::errors

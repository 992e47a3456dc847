// How closely a column's sound cells agree with their rows.
//
// A cell is described by u, the share of its column's values that would suit its row worse. For a
// value copied from another row u is uniform, whatever the column holds, and for a sound one it
// tends to be near 1. So the density of u says how much likelier a cell is as sound than as copied.
// That density is a mixture of the powers a u^(a - 1).
#pragma once

#include <array>
#include <vector>

#include "audit/spread.hpp"

namespace robustelm::audit {

inline constexpr int kPowers = 13;  // a - 1 is 0, 1/2, 1, 2, 4, ..., 1024
using Mixture = std::array<double, kPowers>;

// With ties, u is anywhere from `worse` to `worse + tied`, and this is its mean density.
double density(const Mixture& weights, Standing standing);

struct Witness {
  Standing standing;
  std::size_t stratum;
  double as_error;  // its density as an error that isn't a copy, times the rate of that
};

// The weights for each stratum of rows, by that many steps of expectation-maximisation.
std::vector<Mixture> fit_agreement(const std::vector<Witness>& cells, std::size_t strata,
                                   int steps);

}  // namespace robustelm::audit

// The likelihood of one output's targets. docs/targets.md has the formulas.
//
//   p(y | x) = (1 - sum of w) sound(y | x) + sum over j of w_j q_j(y | x)
//
// Every term is the probability of the target's own cell, so counts and amounts are treated alike.
#pragma once

#include "errors/axis.hpp"
#include "errors/forecast.hpp"
#include "errors/noise.hpp"

namespace robustelm::errors {

// A belief below this counts as 0, so that a wild target has no pull at all.
inline constexpr double kLeastBelief = 1e-4;
inline constexpr double kLeastChance = 1e-200;

inline constexpr Index kLimits = 96;

// Where the components of each law of errors begin, among the weights.
enum Component : Index {
  kValues = 0,                   // any value: triangles on arcsinh(v)
  kShifts = kValues + 144,       // the expected value plus any amount: triangles on its arcsinh
  kRatios = kShifts + 128,       // the expected value times any factor: triangles on its logarithm
  kRaised = kRatios + 64,        // a sound value plus an amount from 0 to a limit
  kLowered = kRaised + kLimits,  // or minus one
  kCopied = kLowered + kLimits,  // another row's sound value
  kWild = kCopied + 1,           // anything, so that no target is impossible
  kPlaceholders = kWild + 1,     // each atom
  kComponents = kPlaceholders + Axis::kMostAtoms
};

// The laws before kWild. Each has two of a row's terms, but the last has one.
inline constexpr Index kLaws = 5;
inline Index law_of(Index component) {
  return (component >= kShifts) + (component >= kRatios) + (component >= kRaised) +
         (component >= kCopied);
}

// All that the probabilities need of a row, and that a step of the fit leaves alone.
struct Row {
  static constexpr int kCopyTerm = 2 * (kLaws - 1), kWildTerm = kCopyTerm + 1,
                       kTerms = kWildTerm + 2;

  Place level;              // among the levels
  Place low, high, centre;  // among the knots: the cell's ends, and the mean of what is no atom
  double expected;          // the mean of v, if it is sound
  double widening;
  double far;        // from 0 to 1: whether the miss is large enough to be an error
  double tolerance;  // of its atom, if it has one
  int atom;
  int components[kTerms];
  double chances[kTerms];  // of the target under each of those

  double sum_with(const Values& heights) const {
    double sum = 0;
    for (int t = 0; t < kTerms; ++t) sum += heights[components[t]] * chances[t];
    return sum;
  }
  void add_chances(double factor, double* sums) const {
    for (int t = 0; t < kTerms; ++t) sums[components[t]] += factor * chances[t];
  }
};

struct Mixture {
  Axis axis;
  // What the caller says.
  double exposure = 0;         // the usual one, if the targets are rates
  double least = -kInfinity;   // no sound target is less
  double expected_share = -1;  // of errors; negative if unknown

  // The sound law. Its tables are linear between the predicted levels, and constant beyond them.
  Values levels;
  Values biases, misses;  // of the sound targets: the mean of v - level, and the usual miss
  Values offsets;         // that mean, of those that are no atom
  Values latents;         // T at the axis's knots
  Values shifts, scales;  // T(v) = T(level + offset) + shift + scale * widening * noise
  Noise noise;
  Values rates;  // (atoms + 1) x levels: the share of each atom, and last of the other targets

  // The errors.
  Values weights = Values(kComponents);
  Values cleared = Values(kComponents);  // the share of each component that is sound after all
  bool has_verified = false;             // whether verified rows have had a say in that
  double shift_unit = 1;
  Values copied;  // the sound targets' distribution: at the knots, and then each atom's share

  // Only the axis, and what the caller says.
  Mixture blank() const;

  Index atoms() const { return size_of(axis.atoms); }
  const double* rates_of(Index atom) const { return &rates[atom * size_of(levels)]; }
  double share() const { return sum_of(weights); }

  // The limit of the amounts of kRaised + j and kLowered + j.
  double limit(Index j) const;
  // What a row's chances are multiplied by: the weights, but summed over the limits that it is in.
  Values heights(Values of) const;
  Values wrong_heights() const;
  // The transpose of `heights`.
  Values pulls_on_weights(Values pulls) const;
  // From 1 to 0, as an atom lies more usual misses from the expected value.
  double tolerance(Index atom, double distance) const;
  double half_cell(double v, double own_exposure) const {
    if (exposure == 0) return axis.half_cell(v);
    return 0.5 / (own_exposure > 0 ? own_exposure : exposure) / axis.unit +
           Axis::kResolution * std::abs(v);
  }

  // Only what doesn't depend on the target.
  Row row(const Forecast& forecast) const;
  Row row(const Forecast& forecast, double y) const;

  // Where the noise seems small, the fit's own errors may not be, so nothing narrows this.
  double usual_miss(const Row& row) const {
    return row.level.of(misses) * std::max(row.widening, 1.0);
  }
  double usual_miss(const Forecast& forecast) const {
    return Place::within(levels, axis.scaled(forecast.mean)).of(misses) *
           std::max(forecast.widening, 1.0);
  }
  double latent_centre(const Row& row) const {
    return row.centre.of(latents) + row.level.of(shifts);
  }
  template <bool kDerivatives = false>
  Interval interval(const Row& row) const {
    const double centre = latent_centre(row), inverse = 1 / (row.level.of(scales) * row.widening);
    return Interval::of<kDerivatives>(noise, (row.low.of(latents) - centre) * inverse,
                                      (row.high.of(latents) - centre) * inverse);
  }
  // The two terms of sound(y | x).
  double as_amount(const Row& row, double mass) const {
    return row.level.of(rates_of(atoms())) * mass;
  }
  double as_atom(const Row& row) const {
    return row.atom < 0 ? 0 : row.level.of(rates_of(row.atom)) * row.tolerance;
  }
  double as_copy(const Row& row) const;
};

// A mixture, ready to weigh many rows.
class Scales {
 public:
  struct Weighing {
    double chance;  // p(y | x)
    double doubt;   // the probability that the target is wrong
    double amount;  // that it is sound and no atom
  };

  explicit Scales(const Mixture& mixture);

  // `mass` is that of the row's interval.
  Weighing weigh(const Row& row, double mass) const {
    const double amount = sound_ * mixture_.as_amount(row, mass);
    const double chance =
        amount + sound_ * mixture_.as_atom(row) + row.sum_with(all_) + kLeastChance;
    return {chance, row.sum_with(wrong_) / chance, amount / chance};
  }
  Weighing weigh(const Row& row) const { return weigh(row, mixture_.interval(row).mass); }
  // Quicker where there are hardly any errors, as it takes a target near its prediction for sound.
  double rough_doubt(const Forecast& forecast, double y) const;

 private:
  const Mixture& mixture_;
  Values all_, wrong_;
  double sound_;
  bool is_clean_;
};

}  // namespace robustelm::errors

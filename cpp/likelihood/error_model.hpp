// What Auto learns about one output's targets: a mixture of sound values and kinds of error.
//
// A sound target is an atom, at a rate that follows the predicted level, or else follows a law. A
// wrong one is of a kind that has a share of the rows whatever their inputs.
#pragma once

#include "likelihood/family.hpp"
#include "likelihood/histogram.hpp"
#include "likelihood/share_correction.hpp"
#include "runtime/runtime.hpp"

namespace robustelm {

enum ErrorKind : Index {
  kWild,     // any value at all
  kStray,    // any value in a range
  kRaised,   // the sound value plus any amount in a range
  kLowered,  // or minus one
  kCopied,   // another row's value
  kFlipped,  // the wrong sign
  kTimes10,
  kTimes100,
  kTimes1000,
  kOver10,
  kOver100,
  kOver1000,
  kErrorKinds
};

// The kinds as users are told them.
enum Cause : Index {
  kPlaceholder,
  kTooLarge,
  kTooSmall,
  kWrongSign,
  kOtherRow,
  kUnexplained,
  kCauses
};

// Of some rows, in the units of y, from a fit that hasn't seen them.
struct Forecast {
  Array mean;
  Array widening;  // a factor on the noise, from the inputs and the leverage
  Array exposure;  // of rates; empty for the usual one

  Forecast segment(Index begin, Index count) const;
};

struct Atom {
  double value;            // in the units of y
  Array rates;             // at the knots: the share of the sound targets that have it
  double usual = 0;        // that share over all levels
  double placeholder = 0;  // the share of all rows that have it wrongly
  bool doubted = false;    // it is sound only where the law itself comes near it
};

// Where most targets lie on a grid, such as the whole numbers, being off it may mark a wrong one.
struct Grid {
  double origin = 0, step = 0;  // in the units of y; a step of 0 is no grid
  // The shares that are off it: of sound targets, and of the errors before kCopied.
  double sound_off = 0.5, wrong_off = 0.5;

  // 1 for each target that is off it.
  Array off(const Array& y) const;
  // The chance of each target's being as `off` says, if this share of them are off it.
  Array chances(const Array& off, double share_off) const;
};

// The terms of the mixture's density at some rows' targets.
struct Densities {
  Array sound, placeholder;
  Array missed;           // the part of `sound` that isn't the law's or an atom's
  Eigen::ArrayXXd kinds;  // rows x kinds, before their shares

  Array total(const Array& shares) const {
    return sound + placeholder + (kinds.matrix() * shares.matrix()).array();
  }
};

struct ErrorModel {
  Index family = 0;             // in kFamilies
  double origin = 0, unit = 1;  // all below is for (y - origin) / unit
  double usual_exposure = 1;
  LawPointer law;
  Array knots;
  std::vector<Atom> atoms;  // ascending
  double atom_width = 1;    // a probability over this is comparable with a density
  Array shares = Array::Zero(kErrorKinds);
  // Wild values are spread over this range as thinly as those far beyond it are over all numbers.
  // Each sort has its own share, or the far ones would count as doubts about the near targets.
  Range wild;
  double far_share = 0.5;  // of the wild values
  Range stray, raised, lowered;
  Histogram copied;  // of the sound targets that are no atom
  // The share of the sound targets that the model misses altogether, so that they look like copies.
  double missed_share = 0;
  Grid grid;
  ShareCorrection true_shares;
  double deviation = 0;  // of the sound rows' errors, from their median size, in the units of y

  State state() const;
  static ErrorModel from_state(const State& state);

  double error_share() const;
  // Of kRaised or kLowered.
  Range& amounts(Index kind) { return kind == kRaised ? raised : lowered; }
  Array scaled(const Array& y) const;
  Outlook outlook(const Forecast& forecast) const;

  // In the targets' own scale: the law's centre, and the noise below or above it.
  Array plain_centres(const Outlook& rows) const;
  Array plain_spreads(const Outlook& rows, bool above) const;
  // What an amount is taken to be added to.
  Array usual_sound(const Outlook& rows) const;
  // From 1 where the law comes near the atom to 0 where it doesn't.
  Array nearness(const Outlook& rows, const Atom& atom) const;
  Array scaled_atoms() const;
  // 1 for each scaled value that lies far beyond the wild range.
  Array are_far(const Array& values) const;
  // Rows x atoms: the probability that a sound target is each.
  Eigen::ArrayXXd atom_masses(const Outlook& rows) const;

  // Of a sound target plus any amount in the range, times `sign`. The values are scaled.
  Array shifted_density(const Outlook& rows, const Eigen::ArrayXXd& masses, const Array& values,
                        Range amounts, double sign) const;
  // Those of kinds without a share are left 0, unless `every_kind`.
  Densities densities(const Outlook& rows, const Array& y, bool every_kind = false) const;

  // The probability that each target is sound, and if wanted the mixture's density at it.
  Array beliefs(const Runtime& runtime, const Forecast& forecast, const Array& y,
                Array* density = nullptr) const;
  // Rows x causes: the probability that each target is wrong in each way.
  Matrix causes(const Runtime& runtime, const Forecast& forecast, const Array& y) const;
  // Rows x 2: the ends of a range that holds that share of the sound targets.
  Matrix intervals(const Runtime& runtime, const Forecast& forecast, double coverage) const;
  // What makes the intervals true of these sound targets.
  ShareCorrection share_correction(const Outlook& rows, const Array& y, const Array& weights) const;
};

}  // namespace robustelm

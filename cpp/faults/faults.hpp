// Groups and spells that are wrong as a whole: the level of the error model above single rows.
// docs/groups-and-time.md describes what counts as a fault.
#pragma once

#include <vector>

#include "runtime/runtime.hpp"

namespace robustelm::faults {

using Values = std::vector<double>;

// In the order of Python's FAULT_CAUSES.
enum class Kind { stuck, placeholder, offset, scaled, noisy, careless };

// The positions from `begin` up to `end`.
struct Stretch {
  Index begin, end;

  Index length() const { return end - begin; }
};

struct Fault : Stretch {
  Kind kind;
  double probability;
  double size;  // the value, the amount, the factor, or the factor on the noise
  bool whole = false;
};

// Rows in the order of their groups, and within a group in the order of time.
struct Readings {
  const double* y;
  const double* expected;  // by a fit that knows no groups or trend; NaN where it can't be trusted
  const double* times;     // may be null
  std::vector<Index> starts;  // of each group, and then the number of rows

  Index groups() const { return static_cast<Index>(starts.size()) - 1; }
  Stretch group(Index g) const { return {starts[g], starts[g + 1]}; }
};

struct Findings {
  std::vector<Fault> faults;
  std::vector<Index> owners;  // each row's fault, or -1
  Values seconded;            // what the row's sound neighbours say its value is, or NaN
  Values lone;                // the probability that the row is a spike between its neighbours
};

Findings find_faults(const Readings& readings, const Runtime& runtime);

// Marks the rows at which a column is stuck or, with `far`, far from all its other values.
void mark_broken(const Readings& input, bool far, bool* broken);

// Groups whose labels don't follow the inputs as the others' do. `y` holds class numbers, and
// `probabilities` is what the inputs say of each row's class.
std::vector<Fault> careless_groups(const Readings& labels, Rows<const double> probabilities);

}  // namespace robustelm::faults

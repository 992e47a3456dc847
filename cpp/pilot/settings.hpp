// The "auto" settings and the robust start of the methods other than Auto.
#pragma once

#include "solvers/method.hpp"

namespace robustelm {

struct Tuned {
  Method method;  // with nothing left empty that its algorithm reads
  Start start;
  double outlier_share = 0;  // as the robust fit found it; 0 if none was needed
};

// Whether `tune` has anything to choose, other than the start.
bool has_automatic_settings(const Method& method);

// The weight that counts as one row: their mean where a setting is automatic, since only their
// ratios may then matter, and otherwise 1.
double weight_of_a_row(const Method& method, const Vector& weights);

// Reads the settings off a robust fit to the problem's own features, or to a sample of its rows.
// The methods are of one algorithm, and share that fit. It is skipped if nothing needs it.
std::vector<Tuned> tune(const Problem& problem, const std::vector<Method>& methods);

}  // namespace robustelm

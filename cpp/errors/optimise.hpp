// The three small problems that a step of the fit solves. Matrices are square, and stored by rows.
#pragma once

#include "errors/values.hpp"

namespace robustelm::errors {

// Of a positive definite system.
Values solution_of(Values matrix, Values side);

// The shares, which add up to 1, that maximise the sum of count log(share) - slope share.
Values best_shares(Values counts, const Values& slopes);

// A damped Newton step uphill, in which each part that would pass its bound stays at it.
Values bounded_step(const Values& gradient, const Values& curvature, const Values& least,
                    const Values& most, double damping);

}  // namespace robustelm::errors

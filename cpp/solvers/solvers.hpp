// The methods, with every setting given. H is the design, and r a row's residual norm.
#pragma once

#include "solvers/method.hpp"

namespace robustelm {

// Minimises sum of r^2.
Solution solve_ridge(const Problem& problem, const Method& method);

// Minimises sum of sigma^2 (1 - exp(-r^2 / sigma^2)) by DC programming, on one factorisation.
Solution solve_reselm(const Problem& problem, const Method& method, const Start& start);

// Minimises the sum of the `keep` least r^2, by refitting until that subset repeats.
Solution solve_suber(const Problem& problem, const Method& method, const Start& start);

// Refits with the weights of a loss from losses.hpp, at a scale from the median of r.
Solution solve_irls(const Problem& problem, const Method& method, const Start& start);

// WELM refits once with weights that fall from 1 to nearly 0 between 2.5 and 3 deviations. IRWELM
// repeats that.
Solution solve_welm(const Problem& problem, const Method& method);

// Minimises sum of r + |coef|^2 / C by an augmented Lagrangian, on one factorisation.
Solution solve_orelm(const Problem& problem, const Method& method);

// Runs the solver that `method` names.
Solution solve(const Problem& problem, const Method& method, const Start& start = {});

}  // namespace robustelm

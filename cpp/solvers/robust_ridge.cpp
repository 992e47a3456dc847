#include "solvers/robust_ridge.hpp"

#include <cmath>

namespace robustelm {
namespace {

// A change in the log-likelihood, for each row, that no longer matters.
constexpr double kSettledChange = 2e-3;
constexpr Index kCheapWidth = 500;

}  // namespace

void RobustRidge::step(const Design& design) {
  design.runtime().poll();
  last = {};  // frees the old factor first
  last = fit_by_evidence(problem(design), weights, prior, blocks);
  scores = targets - last.left_out.values;
  costs.push_back(reweigh());
}

void RobustRidge::begin(const Design& design) {
  for (int steps = 0; steps < first_steps; ++steps) step(design);
}

void RobustRidge::settle(const Design& design, int most_steps) {
  for (int steps = 1; steps <= most_steps; ++steps) {
    step(design);
    if (steps == 1) continue;
    if (std::abs(costs.back() - costs[costs.size() - 2]) < kSettledChange * design.rows()) return;
  }
}

void RobustRidge::fit_given(const Network& network, const Design& design) {
  prior = Prior::uniform(design);
  // Direct links get a variance of their own, unless that would rule out the cheaper dual form.
  if (network.direct && network.nodes() > 0 &&
      network.nodes() <= std::max(design.rows(), kCheapWidth)) {
    std::fill(prior.groups.begin() + network.nodes(), prior.groups.end(), 1);
    prior.variances = Vector::Constant(2, prior.variances[0]);
  }
  begin(design);
  settle(design, design.rows() > kLargeSample ? 2 : 12);
}

}  // namespace robustelm

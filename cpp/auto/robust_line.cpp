#include "auto/robust_line.hpp"

#include "kernels/selection.hpp"
#include "linalg/normal_equations.hpp"

namespace robustelm {
namespace {

constexpr int kTrialLines = 200, kLineSteps = 20;
// The log-likelihood, for each row, by which the network must beat the line.
constexpr double kLineAdvantage = 0.1;
// So few rows can't show heavy tails, only outliers.
constexpr double kLineTail = 8;
constexpr double kSilencingPenalty = 1e30, kTrialPenalty = 1e-6;

// Of lines through random sets of as few rows as determine one, that of least median residual
// (Rousseeuw, 1984). Unlike least squares, it isn't tilted by outliers at extreme inputs.
Matrix least_median_line(const Problem& problem, Random& random) {
  const Vector penalties = Vector::Constant(problem.features(), kTrialPenalty);
  Matrix best = Matrix::Zero(problem.outputs(), problem.features() + 1);
  double least = kInfinity;
  for (int trial = 0; trial < kTrialLines; ++trial) {
    WeightedRows rows;
    while (rows.size() <= problem.features()) rows.add(random.below(problem.rows()), 1);
    Moments moments(Vector::Zero(problem.features()), problem.outputs());
    problem.design.add_moments(rows, moments.shift, problem.targets, 1, Precision::float64,
                               moments.sums);
    NormalEquations equations;
    if (!equations.factor(problem.runtime(), moments, penalties, problem.intercept)) continue;
    Matrix coef = equations.solve();
    const Vector norms = row_norms(problem.targets - problem.design.fitted(coef));
    if (const double median = quantile(norms, {}, 0.55); median < least * (1 - 1e-6)) {
      least = median;
      best = std::move(coef);
    }
  }
  return best;
}

}  // namespace

void prefer_line(const Pilot& pilot, const Network& network, Random& random, MixtureFit& mixture) {
  const Design inputs = pilot.design({network.scaling, {}, network.activation, true});
  NoiseModel noise;
  noise.tail = kLineTail;
  MixtureFit line = pilot.mixture(noise);
  line.prior = Prior::uniform(inputs);
  line.settle(inputs, kLineSteps);
  if (4 * (inputs.columns() + 1) <= inputs.rows()) {
    MixtureFit resistant = pilot.mixture(noise);
    resistant.prior = Prior::uniform(inputs);
    resistant.prior.variances[0] = 1e3;
    resistant.start_from(inputs, least_median_line(resistant.problem(inputs), random));
    resistant.settle(inputs, kLineSteps);
    if (resistant.objective.back() < line.objective.back() - 1) line = std::move(resistant);
  }
  if (mixture.objective.back() < line.objective.back() - kLineAdvantage * inputs.rows()) return;

  const Vector shapes = line.prior.shapes;
  line.prior.groups.resize(network.features());
  line.prior.shapes = Vector::Constant(network.features(), kSilencingPenalty);
  line.prior.shapes.tail(shapes.size()) = shapes;
  line.step(pilot.design(network));
  mixture = std::move(line);
}

}  // namespace robustelm

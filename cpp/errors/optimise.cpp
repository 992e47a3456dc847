#include "errors/optimise.hpp"

namespace robustelm::errors {

Values best_shares(Values counts, const Values& slopes) {
  double factor = 0;  // Lagrange's; from below, Newton's steps rise to it
  for (Index j = 0; j < size_of(counts); ++j) factor = std::max(factor, counts[j] - slopes[j]);
  factor = std::max(factor, 1e-9);
  for (int step = 0; step < 30; ++step) {
    double sum = 0, slope = 0;
    for (Index j = 0; j < size_of(counts); ++j) {
      if (counts[j] == 0) continue;
      const double inverse = 1 / (factor + slopes[j]);
      sum += counts[j] * inverse, slope += counts[j] * inverse * inverse;
    }
    if (sum < 1 + 1e-12) break;
    factor += sum * (sum - 1) / slope;
  }
  for (Index j = 0; j < size_of(counts); ++j) counts[j] /= factor + slopes[j];
  const double sum = sum_of(counts);
  for (double& count : counts) count = count < 1e-30 ? 0 : count / sum;
  return counts;
}

Values solution_of(Values matrix, Values side) {
  const Index n = size_of(side);
  for (Index k = 0; k < n; ++k) {
    for (Index i = k + 1; i < n; ++i) {
      const double factor = matrix[i * n + k] / matrix[k * n + k];
      for (Index j = k; j < n; ++j) matrix[i * n + j] -= factor * matrix[k * n + j];
      side[i] -= factor * side[k];
    }
  }
  for (Index k = n - 1; k >= 0; --k) {
    for (Index j = k + 1; j < n; ++j) side[k] -= matrix[k * n + j] * side[j];
    side[k] /= matrix[k * n + k];
  }
  return side;
}

Values bounded_step(const Values& gradient, const Values& curvature, const Values& least,
                    const Values& most, double damping) {
  const Index n = size_of(gradient);
  Values matrix = curvature, side = gradient, step(n);
  for (Index j = 0; j < n; ++j) matrix[j * n + j] += damping * curvature[j * n + j] + 1e-9;
  const auto hold = [&](Index j, double at) {
    for (Index i = 0; i < n; ++i) {
      side[i] -= matrix[i * n + j] * at;
      matrix[i * n + j] = matrix[j * n + i] = 0;
    }
    matrix[j * n + j] = 1, side[j] = at;
  };
  for (Index j = 0; j < n; ++j) {
    if (gradient[j] < 0 ? least[j] >= 0 : most[j] <= 0) hold(j, 0);
  }
  // It walks toward the best step until a bound is met, so each turn gains.
  for (Index turn = 0; turn <= n; ++turn) {
    const Values best = solution_of(matrix, side);
    double part = 1;
    Index met = -1;
    for (Index j = 0; j < n; ++j) {
      const double allowed = std::clamp(best[j], least[j], most[j]);
      if (allowed == best[j] || (allowed - step[j]) / (best[j] - step[j]) >= part) continue;
      part = (allowed - step[j]) / (best[j] - step[j]), met = j;
    }
    for (Index j = 0; j < n; ++j)
      step[j] = std::clamp(step[j] + part * (best[j] - step[j]), least[j], most[j]);
    if (met < 0) break;
    hold(met, step[met]);
  }
  return step;
}

}  // namespace robustelm::errors

#include "audit/agreement.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace robustelm::audit {
namespace {

constexpr double kPriorRows = 30;     // that a stratum borrows from the whole column
constexpr double kLeastTally = 0.02;  // of each power, so that no value is impossible

// u^(a - 1) for each power.
Mixture heights(double u) {
  Mixture result{1, std::sqrt(u), u};
  for (int at = 3; at < kPowers; ++at) {
    result[at] = result[at - 1] > 1e-50 ? result[at - 1] * result[at - 1] : 0;
  }
  return result;
}

Mixture densities(Standing standing) {
  const double top = std::clamp(standing.worse + standing.tied, 1e-100, 1.0);
  const double low = std::clamp(top - standing.tied, 0.0, top * (1 - 1e-7));
  const Mixture at_top = heights(top), at_low = heights(low);
  const double scale = 1 / (top - low);
  Mixture result;
  for (int at = 0; at < kPowers; ++at) result[at] = (top * at_top[at] - low * at_low[at]) * scale;
  return result;
}

double dot(const Mixture& left, const Mixture& right) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int at = 0; at < kPowers; ++at) sum += left[at] * right[at];
  return sum;
}

void normalise(Mixture& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
}

}  // namespace

double density(const Mixture& weights, Standing standing) {
  return dot(weights, densities(standing));
}

std::vector<Mixture> fit_agreement(const std::vector<Witness>& cells, std::size_t strata,
                                   int steps) {
  std::vector<Mixture> known(cells.size());
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    known[cell] = densities(cells[cell].standing);
  }
  Mixture even;
  even.fill(1.0 / kPowers);
  std::vector<Mixture> weights(strata, even);
  for (int step = 0; step < steps; ++step) {
    std::vector<Mixture> tallies(strata, Mixture{});
    for (std::size_t cell = 0; cell < cells.size(); ++cell) {
      const std::size_t stratum = cells[cell].stratum;
      const double scale = 1 / (dot(weights[stratum], known[cell]) + cells[cell].as_error);
      for (int at = 0; at < kPowers; ++at) tallies[stratum][at] += scale * known[cell][at];
    }
    Mixture pooled;
    pooled.fill(kLeastTally);
    for (std::size_t stratum = 0; stratum < strata; ++stratum) {
      for (int at = 0; at < kPowers; ++at) {
        pooled[at] += weights[stratum][at] *= tallies[stratum][at];
      }
    }
    normalise(pooled);
    for (Mixture& own : weights) {
      for (int at = 0; at < kPowers; ++at) own[at] += kPriorRows * pooled[at];
      normalise(own);
    }
  }
  return weights;
}

}  // namespace robustelm::audit

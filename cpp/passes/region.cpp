#include "passes/region.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/vectors.hpp"
#include "runtime/random.hpp"

namespace robustelm {
namespace {

constexpr int kMostConditions = 3;
// A column is cut at its greatest value and at those of a few random rows, so a rare 1 among 0s
// has a bin of its own.
constexpr Index kCuts = 24;

struct Candidate {
  Condition condition;
  double sum = -kInfinity;

  void consider(Condition other, double other_sum) {
    if (other_sum > sum) *this = {other, other_sum};
  }
};

void consider_levels(Index column, const Vector& codes, const Vector& scores, Candidate& best) {
  std::vector<double> sums;
  for (Index i = 0; i < codes.size(); ++i) {
    if (!(codes[i] >= 0)) continue;
    const auto code = static_cast<std::size_t>(codes[i]);
    if (code >= sums.size()) sums.resize(code + 1);
    sums[code] += scores[i];
  }
  for (double code = 0; code < sums.size(); ++code) {
    best.consider({column, code, code}, sums[static_cast<std::size_t>(code)]);
  }
}

void consider_ranges(Index column, const Vector& values, const Vector& scores, Candidate& best) {
  const auto known = [](double value) { return std::isnan(value) ? -kInfinity : value; };
  std::array<double, kCuts> cuts;
  Random random(column);
  for (double& cut : cuts) cut = known(values[random.below(values.size())]);
  cuts[0] = values.unaryExpr(known).maxCoeff();
  std::sort(cuts.begin(), cuts.end());

  // Bin k holds the values that reach k of the cuts. A pass for each cut is vectorised, and so
  // quicker than finding each value's bin.
  std::array<double, kCuts + 1> sums;
  double above = 0;
  for (Index bin = kCuts; bin >= 0; --bin) {
    const double reaching =
        sum_from(bin > 0 ? cuts[bin - 1] : -kInfinity, values.data(), scores.data(), values.size());
    sums[bin] = reaching - std::exchange(above, reaching);
  }
  // The run of bins with the greatest sum, by Kadane's algorithm.
  double run = 0, low = -kInfinity;
  for (Index bin = 0; bin <= kCuts; ++bin) {
    if (run < 0) run = 0, low = cuts[bin - 1];
    run += sums[bin];
    const double high = bin < kCuts ? std::nextafter(cuts[bin], -kInfinity) : kInfinity;
    best.consider({column, low, high}, run);
  }
}

}  // namespace

bool Condition::holds(double value) const {
  return std::isnan(low) ? std::isnan(value) : low <= value && value <= high;
}

Region find_region(const Eigen::Ref<const Matrix>& values, const std::vector<bool>& codes,
                   const Vector& scores) {
  Region region{{}, scores.sum()};
  std::vector<Index> rows(scores.size());
  std::iota(rows.begin(), rows.end(), 0);
  const double price = std::log(values.cols() * kCuts * kCuts / 2 + 1.0);
  for (int depth = 0; depth < kMostConditions && !rows.empty(); ++depth) {
    const Vector inside = scores(rows);
    Candidate best;
    for (Index j = 0; j < values.cols(); ++j) {
      const Vector column = values.col(j)(rows);
      (codes[j] ? consider_levels : consider_ranges)(j, column, inside, best);
      best.consider({j, NAN, NAN}, column.array().isNaN().select(inside, 0.0).sum());
    }
    const double gain = best.sum - inside.sum() - price;
    if (!(gain > 0) || best.sum <= 0) break;
    const auto is_outside = [&](Index i) {
      return !best.condition.holds(values(i, best.condition.column));
    };
    rows.erase(std::remove_if(rows.begin(), rows.end(), is_outside), rows.end());
    region.conditions.push_back(best.condition);
    region.evidence += gain;
  }
  return region;
}

}  // namespace robustelm

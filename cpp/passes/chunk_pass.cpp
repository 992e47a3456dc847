#include "passes/chunk_pass.hpp"

#include <cmath>

#include "linalg/normal_equations.hpp"
#include "solvers/reweighting.hpp"

namespace robustelm {
namespace {

constexpr Index kPassBytes = 4 << 20;
constexpr double kMostSumsError = 1e-3;

// Calls `copy(row of the upper triangle, the same row in the sums)` for each row.
template <class Sums, class Copy>
void for_each_row(Moments& moments, Sums& sums, const Copy& copy) {
  for (Index i = 0, at = 0; i < moments.size(); at += moments.size() - i++) {
    copy(moments.sums.row(i).segment(i, moments.size() - i), sums.segment(at, moments.size() - i));
  }
}

}  // namespace

Index sums_size(const Estimate& estimate) {
  const Index size = estimate.coef.cols() + estimate.coef.rows();
  return size * (size + 1) / 2 + 1;
}

ChunkPass accumulate(const Runtime& runtime, const Estimate& estimate, const Data& chunk) {
  const Index outputs = chunk.targets.cols(), features = estimate.shift.size();
  Moments moments(estimate.shift, outputs);
  ChunkPass pass{Vector(sums_size(estimate)), Matrix(chunk.inputs.rows, outputs)};
  const Blocks blocks{chunk.inputs.rows, round_up(kPassBytes / (8 * features) + 1, kGramDepth)};
  double loss = 0;
  chunk.inputs.require_finite();  // here, so that the error counts rows from the chunk's first
  for (Index block = 0; block < blocks.count(); ++block) {
    const Index begin = blocks.begin(block), count = blocks.length(block);
    const Design design(runtime, estimate.network, chunk.inputs.slice(begin, count),
                        estimate.precision);
    const Matrix targets = chunk.targets.middleRows(begin, count);
    const Vector weights = chunk.weights.segment(begin, count);
    const Matrix fitted = design.fitted(estimate.coef), residuals = targets - fitted;
    require_no_overflow(fitted.allFinite());
    const Reweighting weighed = estimate.rule.weigh(residuals, fitted, weights);
    design.add_moments(WeightedRows(weighed.weights.cwiseProduct(weights)), estimate.shift,
                       targets.rowwise() - estimate.centre.transpose(), 1, Precision::float64,
                       moments.sums);
    pass.residuals.middleRows(begin, count) = residuals;
    loss += weighed.loss;
  }
  for_each_row(moments, pass.sums, [](auto row, auto packed) { packed = row.transpose(); });
  // The targets' own squares aren't needed, and a wild one would overflow them.
  pass.sums.tail(outputs * (outputs + 1) / 2 + 1).setZero();
  pass.sums[pass.sums.size() - 1] = loss;
  require_no_overflow(std::isfinite(pass.sums.sum()));
  return pass;
}

SolvedSums solve_sums(const Runtime& runtime, const Estimate& estimate, const Vector& sums) {
  const Method& method = estimate.rule.method;
  Moments moments(estimate.shift, estimate.centre.size());
  for_each_row(moments, sums, [](auto row, auto packed) { row = packed.transpose(); });
  require_no_overflow(std::isfinite(sums.sum()));
  if (!(moments.weight() > 0)) throw std::invalid_argument("the method gave every row weight 0");

  const bool automatic = method.algorithm == Algorithm::automatic;
  const Vector penalties = automatic ? estimate.penalties : penalties_at(method, estimate.coef, 1);
  const Vector magnitudes = moments.diagonal().head(moments.features());
  const double rounding = gram_rounding(Precision::float64, moments.features(), 0);
  const auto equations = std::make_shared<NormalEquations>();
  const auto is_solvable = [&](const Vector& ridge) {
    return equations->factor(runtime, moments, ridge, estimate.intercept) &&
           equations->error(rounding, magnitudes, ridge, kMostSumsError) <= kMostSumsError;
  };
  for (double least = 0; !is_solvable(penalties.cwiseMax(least));) {
    least = std::max({10 * least, rounding / kMostSumsError * magnitudes.mean(), 1e-100});
    require_no_overflow(least < kInfinity);
  }

  SolvedSums solved{equations->solve(), 0, 0,
                    [equations](const Runtime& threads) { return equations->posterior(threads); }};
  solved.coef.col(moments.features()) += estimate.centre;
  require_no_overflow(solved.coef.allFinite());
  const double penalty = slopes(estimate.coef).colwise().squaredNorm().dot(penalties);
  solved.objective = (sums[sums.size() - 1] + (method.l1_penalty ? 2 : 1) * penalty) / 2;
  for (Index k = 0; k < solved.coef.rows(); ++k) {  // step' (moments + ridge) step / 2
    Vector step = solved.coef.row(k) - estimate.coef.row(k);
    const Index features = moments.features();
    step[features] += step.head(features).dot(estimate.shift);
    solved.gain += step.head(features).cwiseAbs2().dot(penalties) / 2;
    for (Index i = 0; i <= features; ++i) {
      const auto row = moments.sums.row(i).segment(i, features + 1 - i);
      solved.gain += step[i] * (row.dot(step.tail(row.size())) - row[0] * step[i] / 2);
    }
  }
  const double unit = !automatic && *method.C < kInfinity ? *method.C : 1;
  solved.objective *= unit;
  solved.gain *= unit;
  return solved;
}

}  // namespace robustelm

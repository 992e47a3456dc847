#include "passes/chunk_pass.hpp"

#include <Eigen/QR>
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

Vector packed(Moments& moments, double loss) {
  const Index size = moments.size(), outputs = moments.outputs;
  Vector sums(size * (size + 1) / 2 + 1);
  for_each_row(moments, sums, [](auto row, auto part) { part = row.transpose(); });
  // The targets' own squares aren't needed, and a wild one would overflow them.
  sums.tail(outputs * (outputs + 1) / 2 + 1).setZero();
  sums[sums.size() - 1] = loss;
  return sums;
}

// Weighs the rows a block at a time, and adds them to `moments` if there are any. Returns the loss.
double read_chunk(const Runtime& runtime, const Estimate& estimate, const Data& chunk,
                  WeighedRows& rows, Moments* moments) {
  const Index features = estimate.shift.size();
  const Blocks blocks{chunk.inputs.rows, round_up(kPassBytes / (8 * features) + 1, kGramDepth)};
  rows = {Matrix(blocks.rows, chunk.targets.cols()), Vector(blocks.rows)};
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
    if (moments) {
      design.add_moments(WeightedRows(weighed.weights.cwiseProduct(weights)), estimate.shift,
                         targets.rowwise() - estimate.centre.transpose(), 1, Precision::float64,
                         moments->sums);
    }
    rows.residuals.middleRows(begin, count) = residuals;
    rows.factors.segment(begin, count) = weighed.weights;
    loss += weighed.loss;
  }
  return loss;
}

// H'WH + ridge, about the features' mean. Where the fit had no rank, it is 0.
Matrix system_behind(const Posterior& posterior) {
  const Matrix& basis = posterior.basis;
  const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(basis.rows(), basis.rows());
  const auto inverse = [&](const Eigen::MatrixXd& matrix) -> Eigen::MatrixXd {
    return matrix.colPivHouseholderQr().solve(identity);
  };
  if (posterior.isotropic > 0) {
    return inverse(posterior.isotropic * identity - basis * basis.transpose());
  }
  if (basis.cols() == 0) return 0 * identity;
  const Eigen::MatrixXd root = inverse(basis);
  return root.transpose() * root;
}

}  // namespace

Index sums_size(const Estimate& estimate) {
  const Index size = estimate.coef.cols() + estimate.coef.rows();
  return size * (size + 1) / 2 + 1;
}

WeighedRows weigh_rows(const Runtime& runtime, const Estimate& estimate, const Data& chunk) {
  WeighedRows rows;
  read_chunk(runtime, estimate, chunk, rows, nullptr);
  return rows;
}

ChunkPass accumulate(const Runtime& runtime, const Estimate& estimate, const Data& chunk) {
  Moments moments(estimate.shift, chunk.targets.cols());
  ChunkPass pass;
  const double loss = read_chunk(runtime, estimate, chunk, pass.rows, &moments);
  pass.sums = packed(moments, loss);
  require_no_overflow(std::isfinite(pass.sums.sum()));
  return pass;
}

Vector sums_behind(const Estimate& estimate, const Posterior& posterior) {
  const Index features = estimate.shift.size(), outputs = estimate.centre.size();
  const Matrix system = system_behind(posterior);
  Moments moments(estimate.shift, outputs);
  moments.sums.topLeftCorner(features, features) = system;
  moments.sums.diagonal().head(features) -= estimate.penalties;
  moments.sums.block(0, features + 1, features, outputs) =
      system.lazyProduct(slopes(estimate.coef).transpose());
  moments.sums(features, features) =
      estimate.intercept ? 1 / posterior.centre.reciprocal_weight : 1;
  return packed(moments, 0);
}

SolvedSums solve_sums(const Runtime& runtime, const Estimate& estimate, const Vector& sums) {
  const Method& method = estimate.rule.method;
  Moments moments(estimate.shift, estimate.centre.size());
  for_each_row(moments, sums, [](auto row, auto part) { row = part.transpose(); });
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

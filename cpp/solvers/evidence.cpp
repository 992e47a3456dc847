#include "solvers/evidence.hpp"

#include <cmath>

#include "data/selection.hpp"
#include "kernels/vectors.hpp"
#include "solvers/block_folds.hpp"

namespace robustelm {
namespace {

// The degrees of freedom with which each group is pulled toward the change that all ask for.
constexpr double kPooledFreedom = 0.5;
// Of variances, in units of a prediction's variance over the noise's.
constexpr double kLeastVariance = 1e-4, kMostVariance = 1e10, kMostFloat32Variance = 1e6;
// A row that the fit follows more closely than this has no telling residual left.
constexpr double kLeastSlack = 1e-4;
constexpr int kStepsToPredict = 3;
constexpr Index kProbedRows = 64;

Residuals leave_out(const Problem& problem, const Vector& weights, const Matrix& fitted,
                    const Vector& leverages) {
  const Eigen::ArrayXd slack = (1 - weights.array() * leverages.array()).max(kLeastSlack);
  Matrix values = (problem.targets - fitted).array().colwise() / slack;
  Vector levels = problem.targets.col(0) - values.col(0);
  return {std::move(values), std::move(levels), leverages.array() / slack};
}

// The evidence takes rows for independent, so it lets nodes learn what only the rows of one group
// or spell share. Their variances shrink for as long as that helps the folds. Returns the folds'
// fits.
Matrix stiffen(const BlockFolds& folds, Prior& prior) {
  constexpr double kStep = 8, kLeastGain = 2e-3;
  const Index node_groups =
      std::max<Index>(prior.variances.size() - 1, 1);  // the last has the inputs
  BlockFolds::Fits best = folds.fit(prior.penalties());
  while (prior.variances.head(node_groups).maxCoeff() > kLeastVariance) {
    Prior stiffer = prior;
    stiffer.variances.head(node_groups) /= kStep;
    BlockFolds::Fits trial = folds.fit(stiffer.penalties());
    if (!(trial.loss < (1 - kLeastGain) * best.loss)) break;
    best = std::move(trial);
    prior = std::move(stiffer);
  }
  return std::move(best.coef);
}

void leave_out_blocks(const Problem& problem, const Folds& blocks, const Matrix& fold_fits,
                      EvidenceFit& result) {
  result.fold_changes = fold_fits;
  for (Index at = 0; at < fold_fits.rows(); ++at) {
    auto change = result.fold_changes.row(at);
    change -= result.fit.coef.row(at / kFolds);
    if (!change.allFinite()) change.setZero();
  }
  const Matrix changes = problem.design.fitted(result.fold_changes);
  Residuals& left_out = result.left_out;
  for (Index i = 0; i < problem.rows(); ++i) {
    for (Index k = 0; k < problem.outputs(); ++k) {
      const double score = result.fit.fitted(i, k) + changes(i, k * kFolds + blocks[i]);
      left_out.values(i, k) = problem.targets(i, k) - score;
      if (k == 0) left_out.levels[i] = score;
    }
  }
}

void update_variances(const Problem& problem, const Vector& weights, const EvidenceFit& result,
                      Prior& prior) {
  const Vector squares = slopes(result.fit.coef).colwise().squaredNorm();
  Vector costs = Vector::Zero(prior.variances.size());
  for (Index j = 0; j < squares.size(); ++j) {
    costs[prior.groups[j]] += result.penalties[j] * squares[j];
  }
  const double loss = weights.dot((problem.targets - result.fit.fitted).rowwise().squaredNorm());
  const double freedom = result.freedom.sum();
  const double noise = loss / std::max(weights.sum() - freedom - problem.intercept, 1.0);
  if (!(noise > 0 && freedom > 0)) return;

  const Eigen::ArrayXd changes = (costs.array() + kPooledFreedom * costs.sum() / freedom) /
                                 (noise * (result.freedom.array() + kPooledFreedom));
  const bool single = problem.design.precision() == Precision::float32;
  prior.variances = (prior.variances.array() * changes)
                        .max(kLeastVariance)
                        .min(single ? kMostFloat32Variance : kMostVariance);
}

}  // namespace

Vector Residuals::sizes() const {
  return values.cols() == 1 ? Vector(values.col(0)) : row_norms(values);
}

Prior Prior::uniform(const Design& design) {
  Random random(0);
  const std::vector<Index> chosen = spread_rows(design.rows(), kProbedRows, random);
  const Index rows = static_cast<Index>(chosen.size());
  Matrix probe(rows, design.columns());
  for (Index i = 0; i < rows; ++i) probe.row(i) = design.block(chosen[i], 1);
  const double size = probe.squaredNorm() / rows;
  const double spread = (probe.rowwise() - probe.colwise().mean().eval()).squaredNorm() / rows;
  const double shape = spread > 1e-20 * size ? spread : size > 0 ? size : 1;
  return {std::vector<Index>(design.columns()), Vector::Constant(design.columns(), shape),
          Vector::Ones(1)};
}

Vector Prior::penalties() const {
  Vector result(shapes.size());
  for (Index j = 0; j < result.size(); ++j) result[j] = shapes[j] / variances[groups[j]];
  return result;
}

EvidenceFit fit_by_evidence(const Problem& problem, const Vector& weights, Prior& prior,
                            const Folds& blocks) {
  EvidenceFit result;
  Matrix fold_fits;
  if (!blocks.empty()) fold_fits = stiffen(BlockFolds(problem, weights, blocks), prior);
  const Vector& penalties = result.penalties = prior.penalties();
  RidgeSystem system(problem);
  system.factor(weights, penalties);
  result.fit = system.fit();
  result.freedom = Vector::Zero(prior.variances.size());
  Vector row_leverages;
  if (prior.variances.size() == 1) {
    row_leverages = system.leverages();
    result.freedom[0] = std::max(weights.dot(row_leverages) - problem.intercept, 0.0);
    result.posterior = system.release();
  } else {
    const auto posterior = std::make_shared<Posterior>(system.release()(problem.runtime()));
    row_leverages = leverages(*posterior, problem.design);
    const Vector variances = posterior->coefficient_variances().cwiseMax(1e-300);
    for (Index j = 0; j < variances.size(); ++j) {
      result.freedom[prior.groups[j]] += std::max(1 - penalties[j] * variances[j], 0.0);
    }
    result.relevance =
        slopes(result.fit.coef).colwise().squaredNorm().transpose().cwiseQuotient(variances);
    result.posterior = [posterior](const Runtime&) { return *posterior; };
  }
  require_no_overflow(result.fit.fitted.allFinite() && row_leverages.allFinite());
  result.left_out = leave_out(problem, weights, result.fit.fitted, row_leverages);
  if (!blocks.empty()) leave_out_blocks(problem, blocks, fold_fits, result);
  update_variances(problem, weights, result, prior);
  return result;
}

// Minus (H'WH + ridge)^-1 times the sum over the fold of w r h, with r the leave-one-out residual.
Matrix changes_without_folds(const Design& design, const Vector& weights, const EvidenceFit& fit,
                             const Folds& folds) {
  if (fit.fold_changes.size() > 0) return fit.fold_changes;
  const Index features = design.columns(), outputs = fit.left_out.values.cols();
  Matrix gradient = Matrix::Zero(outputs * kFolds, features + 1);
  const Runtime& runtime = design.runtime();
  const int threads = runtime.threads_for(kFolds, 10.0 * design.rows() * features * outputs);
  runtime.run(threads, kFolds, [&](Index fold, int) {
    Vector row(features);
    for (Index i = 0; i < design.rows(); ++i) {
      if (folds[i] != fold || !(weights[i] > 0)) continue;
      with_scalar(design.precision(), [&](auto zero) {
        std::copy_n(design.row<decltype(zero)>(i), features, row.data());
      });
      for (Index k = 0; k < outputs; ++k) {
        const double pull = weights[i] * fit.left_out.values(i, k);
        add_multiple(-pull, row.data(), features, &gradient(k * kFolds + fold, 0));
        gradient(k * kFolds + fold, features) -= pull;
      }
    }
  });
  const Posterior posterior = fit.posterior(runtime);
  const Matrix& basis = posterior.basis;
  return posterior.centre.solve(gradient, [&](const Matrix& centred) {
    Matrix solved(centred.rows(), features);
    for (Index k = 0; k < solved.rows(); ++k) {
      Vector whitened = Vector::Zero(basis.cols());
      for (Index j = 0; j < features; ++j)
        add_multiple(centred(k, j), basis.row(j).data(), basis.cols(), whitened.data());
      for (Index j = 0; j < features; ++j)
        solved(k, j) = dot(basis.row(j).data(), whitened.data(), basis.cols());
    }
    return posterior.isotropic > 0 ? Matrix(posterior.isotropic * centred - solved) : solved;
  });
}

double predictable_share(const Design& design, const Vector& values, const Vector& weights) {
  const Matrix centred = values.array() - weights.dot(values) / weights.sum();
  const Problem problem{design, centred, weights, true, 1};
  Prior prior = Prior::uniform(design);
  Matrix errors;
  for (int step = 0; step < kStepsToPredict; ++step) {
    errors = fit_by_evidence(problem, weights, prior).left_out.values;
  }
  return 1 - weights.dot(errors.col(0).cwiseAbs2()) / weights.dot(centred.col(0).cwiseAbs2());
}

}  // namespace robustelm

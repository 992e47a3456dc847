#include "passes/chunk_pass.hpp"

#include <cmath>

#include "kernels/vectors.hpp"
#include "labels/labels.hpp"
#include "linalg/householder.hpp"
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

// What a block of rows asks of the coefficients: a least-squares fit to these targets.
struct Demand {
  Matrix targets;
  Vector factors;
  double loss;
};

// Weighs a chunk's rows a block at a time.
class ChunkReader {
 public:
  ChunkReader(const Runtime& runtime, const Estimate& estimate, const Data& chunk)
      : runtime_(runtime), estimate_(estimate), chunk_(chunk) {
    const Index count = chunk.inputs.rows, outputs = estimate.coef.rows();
    const Index judged = estimate.evaluator ? count : 0;
    rows = {Matrix(estimate.confusion.size() ? 0 : count, outputs), Vector(count),
            Matrix(judged, outputs), Matrix(judged, outputs)};
    links_ = estimate.head ? estimate.head->links : std::vector<Link>(outputs);
    if (estimate.head && !estimate.head->cells.empty()) {
      cells_.emplace(estimate.network, estimate.coef, *estimate.head, estimate.precision);
    }
  }

  // Fills in `rows`, adds them to `moments` if there are any, and returns their loss.
  double read(Moments* moments) {
    const Index features = estimate_.shift.size();
    const Blocks blocks{chunk_.inputs.rows, round_up(kPassBytes / (8 * features) + 1, kGramDepth)};
    double loss = 0;
    chunk_.inputs.require_finite();  // here, so that the error counts rows from the chunk's first
    for (Index block = 0; block < blocks.count(); ++block) {
      const Index begin = blocks.begin(block), count = blocks.length(block);
      const Design design(runtime_, estimate_.network, chunk_.inputs.slice(begin, count),
                          estimate_.precision);
      const Matrix fitted = design.fitted(estimate_.coef);
      require_no_overflow(fitted.allFinite());
      const Demand demand = estimate_.confusion.size() ? by_labels(begin, fitted)
                            : estimate_.evaluator      ? by_evaluator(begin, fitted)
                                                       : by_rule(begin, fitted);
      loss += demand.loss;
      if (!moments) continue;
      design.add_moments(
          WeightedRows(demand.factors.cwiseProduct(chunk_.weights.segment(begin, count))),
          estimate_.shift, demand.targets.rowwise() - estimate_.centre.transpose(), 1,
          Precision::float64, moments->sums);
    }
    return loss;
  }

  WeighedRows rows;

 private:
  Demand by_rule(Index begin, const Matrix& fitted) {
    const Index count = fitted.rows();
    const Matrix targets = chunk_.targets.middleRows(begin, count), residuals = targets - fitted;
    const Reweighting weighed =
        estimate_.rule.weigh(residuals, fitted, chunk_.weights.segment(begin, count));
    rows.residuals.middleRows(begin, count) = residuals;
    rows.factors.segment(begin, count) = weighed.weights;
    return {targets, weighed.weights, weighed.loss};
  }

  Demand by_evaluator(Index begin, const Matrix& fitted) {
    const Index count = fitted.rows();
    const Inputs inputs = chunk_.inputs.slice(begin, count);
    const Matrix targets = chunk_.targets.middleRows(begin, count);
    const Scores scores = cells_ ? cells_->scores(runtime_, inputs) : Scores{fitted, fitted};
    const Matrix widenings = estimate_.evaluator->widenings(runtime_, inputs, Vector::Zero(count));
    Pulls pulls = estimate_.evaluator->pulls(runtime_, links_, scores, widenings, targets);
    auto means = rows.means.middleRows(begin, count);
    for (Index k = 0; k < means.cols(); ++k)
      for (Index i = 0; i < count; ++i) means(i, k) = links_[k].mean(scores.total(i, k));
    require_no_overflow(means.allFinite());
    rows.residuals.middleRows(begin, count) = targets - means;
    rows.widenings.middleRows(begin, count) = widenings;
    rows.factors.segment(begin, count) = pulls.beliefs;
    return {std::move(pulls.targets), std::move(pulls.weights),
            chunk_.weights.segment(begin, count).dot(pulls.costs)};
  }

  // A Newton step on the logits.
  Demand by_labels(Index begin, const Matrix& fitted) {
    const Index count = fitted.rows(), outputs = fitted.cols();
    const Labels labels = Labels::of(estimate_.confusion.rows(),
                                     chunk_.targets.middleRows(begin, count), Vector::Ones(count));
    const Matrix total =
        cells_ ? cells_->scores(runtime_, chunk_.inputs.slice(begin, count)).total : fitted;
    // Two classes may have a logit each, and then each takes half of the log-odds' step.
    const bool halves = outputs > labels.outputs();
    Matrix scores(labels.outputs(), count);
    for (Index i = 0; i < count; ++i) {
      for (Index k = 0; k < scores.rows(); ++k) {
        scores(k, i) = halves ? total(i, 1) - total(i, 0) : total(i, k);
      }
    }
    const LabelSlopes slopes = LabelSlopes::of(scores, labels, estimate_.confusion);
    Matrix beliefs = class_probabilities(scores);
    const Vector chances = condition_on_labels(beliefs, labels, estimate_.confusion);
    Demand demand{fitted, slopes.weights, 0};
    for (Index i = 0; i < count; ++i) {
      const double weight = demand.factors[i] *= estimate_.damping;
      for (Index k = 0; k < outputs; ++k) {
        const double pull = halves ? (k - 0.5) * slopes.pulls(0, i) : slopes.pulls(k, i);
        demand.targets(i, k) += pull / weight;
      }
      rows.factors[begin + i] = beliefs(labels.codes[i], i);
      demand.loss -= chunk_.weights[begin + i] * std::log(chances[i]);
    }
    return demand;
  }

  const Runtime& runtime_;
  const Estimate& estimate_;
  const Data& chunk_;
  std::vector<Link> links_;
  std::optional<HeadPredictor> cells_;
};

// The transpose of the least-squares inverse of a matrix whose columns are independent.
Matrix transposed_inverse(const Matrix& matrix) {
  const Index rows = matrix.rows(), rank = matrix.cols();
  Matrix columns(rank + rows, rows);
  columns << matrix.transpose(), Matrix::Identity(rows, rows);
  const Runtime one_thread;
  const Matrix reduced = Householder(one_thread, std::move(columns), rank).reduced();
  Matrix inverse = reduced.bottomRows(rows);
  for (Index i = 0; i < rows; ++i) {
    for (Index k = rank - 1; k >= 0; --k) {
      inverse(i, k) /= reduced(k, k);
      add_multiple(-inverse(i, k), &reduced(k, 0), k, &inverse(i, 0));
    }
  }
  return inverse;
}

// H'WH + ridge, about the features' mean. Where the fit had no rank, it is 0.
Matrix system_behind(const Posterior& posterior) {
  const auto row_products = [](const Matrix& rows) {
    Matrix products(rows.rows(), rows.rows());
    for (Index i = 0; i < rows.rows(); ++i) {
      for (Index j = 0; j <= i; ++j)
        products(i, j) = products(j, i) = dot(rows.row(i).data(), rows.row(j).data(), rows.cols());
    }
    return products;
  };
  if (posterior.isotropic == 0) return row_products(transposed_inverse(posterior.basis));
  Matrix covariance = -row_products(posterior.basis);
  covariance.diagonal().array() += posterior.isotropic;
  return transposed_inverse(covariance);
}

}  // namespace

Index sums_size(const Estimate& estimate) {
  const Index size = estimate.coef.cols() + estimate.coef.rows();
  return size * (size + 1) / 2 + 1;
}

WeighedRows weigh_rows(const Runtime& runtime, const Estimate& estimate, const Data& chunk) {
  ChunkReader reader(runtime, estimate, chunk);
  reader.read(nullptr);
  return std::move(reader.rows);
}

ChunkPass accumulate(const Runtime& runtime, const Estimate& estimate, const Data& chunk) {
  Moments moments(estimate.shift, estimate.coef.rows());
  ChunkReader reader(runtime, estimate, chunk);
  const double loss = reader.read(&moments);
  ChunkPass pass{packed(moments, loss), std::move(reader.rows)};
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
  // Minus the log-likelihood, of which the sums can't say what a step gains.
  if (estimate.evaluator || estimate.confusion.size()) {
    solved.objective = sums[sums.size() - 1];
    return solved;
  }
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

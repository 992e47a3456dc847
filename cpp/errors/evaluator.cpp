#include "errors/evaluator.hpp"

#include <numeric>

#include "errors/working.hpp"

namespace robustelm {

const char* AutoErrors::family_name() const {
  Family family = kCount;
  for (const ErrorsPointer& output : outputs) family = std::min(family, output->family());
  return kFamilyNames[family];
}

void Doubts::keep_worse(Index row, const Causes& found) {
  const double doubt = std::accumulate(found.begin(), found.end(), 0.0);
  if (!(doubt > doubts[row])) return;
  doubts[row] =
      doubt > 1 - 1e-12 ? 1 : doubt;  // or the sum's rounding would rank the certain errors
  causes[row] =
      static_cast<std::uint8_t>(std::max_element(found.begin(), found.end()) - found.begin());
}

ErrorEvaluator::ErrorEvaluator(AutoErrors errors, Index columns)
    : models_(std::move(errors.outputs)), columns_(columns), spread_(errors.spread, columns, 0) {
  State::require(errors.spread.outputs == outputs(), "spread");
}

Matrix ErrorEvaluator::widenings(const Runtime& runtime, const Inputs& inputs,
                                 const Vector& leverages) const {
  Matrix factors = spread_.evaluate(runtime, inputs, {});
  for (Index i = 0; i < factors.rows(); ++i) {
    for (Index k = 0; k < outputs(); ++k) {
      factors(i, k) = std::exp(std::clamp(factors(i, k), -kMostLogSpread, kMostLogSpread)) *
                      std::sqrt(1 + std::min(leverages[i], 1e100));
    }
  }
  return factors;
}

std::pair<Matrix, Matrix> ErrorEvaluator::intervals(const Runtime& runtime, const Matrix& means,
                                                    const Matrix& widenings,
                                                    double coverage) const {
  Matrix low(means.rows(), outputs()), high(means.rows(), outputs());
  for (Index k = 0; k < outputs(); ++k) {
    const ErrorModel::Range range = models_[k]->interval(coverage, means.rows());
    for_each_row(runtime, means.rows(), kFlopsToJudge, [&](Index i) {
      std::tie(low(i, k), high(i, k)) = range({means(i, k), widenings(i, k)});
    });
  }
  return {std::move(low), std::move(high)};
}

Matrix ErrorEvaluator::quantiles(const Runtime& runtime, const Matrix& means,
                                 const Matrix& widenings, double share) const {
  Matrix found(means.rows(), outputs());
  for (Index k = 0; k < outputs(); ++k) {
    const ErrorModel::Quantile quantile = models_[k]->quantile(share, means.rows());
    for_each_row(runtime, means.rows(), kFlopsToJudge,
                 [&](Index i) { found(i, k) = quantile({means(i, k), widenings(i, k)}); });
  }
  return found;
}

Doubts ErrorEvaluator::doubts(const Runtime& runtime, const Matrix& means, const Matrix& widenings,
                              const Matrix& y) const {
  Doubts worst = Doubts::none(y.rows());
  for_each_row(runtime, y.rows(), kFlopsToJudge, [&](Index i) {
    for (Index k = 0; k < outputs(); ++k)
      worst.keep_worse(i, models_[k]->causes({means(i, k), widenings(i, k)}, y(i, k)));
  });
  return worst;
}

Pulls ErrorEvaluator::pulls(const Runtime& runtime, const std::vector<Link>& links,
                            const Scores& scores, const Matrix& widenings, const Matrix& y) const {
  const Index rows = y.rows();
  Pulls result{scores.smooth, Vector(), Vector::Ones(rows), Vector::Zero(rows)};
  std::vector<WorkingRows> working(outputs(), {Array(rows), Array(rows)});
  for_each_row(runtime, rows, kFlopsToJudge, [&](Index i) {
    for (Index k = 0; k < outputs(); ++k) {
      const double score = scores.total(i, k);
      const auto [sound, cost] =
          models_[k]->believe({links[k].mean(score), widenings(i, k)}, y(i, k));
      std::tie(working[k].residuals[i], working[k].weights[i]) =
          linearise(links[k], y(i, k), score, sound);
      result.beliefs[i] = std::min(result.beliefs[i], sound);
      result.costs[i] += cost;
    }
  });
  result.weights = share_weights(working);
  for (Index k = 0; k < outputs(); ++k) {
    for (Index i = 0; i < rows; ++i) result.targets(i, k) += working[k].residuals[i];
  }
  return result;
}

std::vector<ErrorsPointer> ErrorEvaluator::relearned(const Matrix& means, const Matrix& widenings,
                                                     const Matrix& y, const Vector& weights) const {
  std::vector<ErrorsPointer> models;
  for (Index k = 0; k < outputs(); ++k) {
    Forecasts forecasts;
    for (Index i = 0; i < y.rows(); ++i) forecasts.push_back({means(i, k), widenings(i, k)});
    models.push_back(models_[k]->relearned(forecasts, y.col(k), weights));
  }
  return models;
}

}  // namespace robustelm

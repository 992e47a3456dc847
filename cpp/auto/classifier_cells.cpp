#include "auto/classifier_cells.hpp"

#include <cmath>

namespace robustelm {
namespace {

constexpr Index kLinearisedRows = 128;
constexpr float kLowestLogit = -40;
// No row asks for a longer step than this, and none counts as flatter than that.
constexpr float kLongestCellStep = 8, kLeastCellCurvature = 0.002f;

}  // namespace

CellClassifier::CellClassifier(const TrainingRows& rows, const Labels& labels,
                               const BinnedTable& table, const SmoothScores& smooth, double share,
                               const CellOptions& options, Random& random)
    : rows_(rows),
      labels_(labels),
      bias_((1 - share) / labels.weights.sum() * (smooth.left_out * labels.weights)),
      base_((share * smooth.left_out).colwise() + bias_),
      coded_(rows.coded_columns()),
      fit_(rows.runtime, table, coded_, rows.folds, labels.outputs(), options, random),
      targets_(base_.size()) {
  for (Index i = 0; i < rows.count(); ++i) {
    for (Index k = 0; k < labels.outputs(); ++k) {
      for (Index fold = 0; fold < kFolds; ++fold) {
        targets(k)[i][fold] = static_cast<float>(share * smooth.shifts(i, k * kFolds + fold));
      }
    }
  }
}

// It leaves the targets without their residuals, for `linearise` to add new ones.
void CellClassifier::find_odds(Index begin, Index count, Lanes* odds) {
  const Index first = labels_.classes - labels_.outputs();
  std::fill_n(odds, first * count, Lanes{});
  for (Index output = 0; output < labels_.outputs(); ++output) {
    Lanes *sums = targets(output) + begin, *logits = odds + (first + output) * count;
    const Lanes* residuals = fit_.residuals(output) + begin;
    for (Index i = 0; i < count; ++i) {
      sums[i] -= residuals[i];
      logits[i] = sums[i] + static_cast<float>(base_(output, begin + i));
    }
  }
  using Values = Eigen::Map<Eigen::ArrayXf>;
  const auto of_class = [&](Index k) {
    return Values(reinterpret_cast<float*>(odds + k * count), count * kFolds);
  };
  Eigen::ArrayXf highest = of_class(0);
  for (Index k = 1; k < labels_.classes; ++k) highest = highest.max(of_class(k));
  for (Index k = 0; k < labels_.classes; ++k) {
    of_class(k) = (of_class(k) - highest).max(kLowestLogit).exp();
  }
}

// Each fold pulls with the gradient at its own scores. They share the curvature of the fold that
// hasn't seen the row.
void CellClassifier::linearise(const Eigen::MatrixXf& confusion, Index begin, Index count,
                               const Lanes* odds) {
  const Index first = labels_.classes - labels_.outputs(), *codes = &labels_.codes[begin];
  Lanes before[kLinearisedRows] = {}, after[kLinearisedRows] = {};  // the label is known
  for (Index k = 0; k < labels_.classes; ++k) {
    for (Index i = 0; i < count; ++i) {
      before[i] += odds[k * count + i];
      after[i] += confusion(k, codes[i]) * odds[k * count + i];
    }
  }
  for (Index i = 0; i < count; ++i) before[i] = 1 / before[i], after[i] = 1 / after[i];

  for (Index k = first; k < labels_.classes; ++k) {
    Lanes *sums = targets(k - first) + begin, *residuals = fit_.residuals(k - first) + begin;
    float* weights = fit_.weights(k - first) + begin;
    for (Index i = 0; i < count; ++i) {
      const Lanes probability = odds[k * count + i] * before[i];
      const Lanes pull = odds[k * count + i] * confusion(k, codes[i]) * after[i] - probability;
      const Index own = rows_.folds[begin + i];
      const float curvature =
          std::max({probability[own] * (1 - probability[own]),
                    std::abs(pull[own]) / kLongestCellStep, kLeastCellCurvature});
      residuals[i] = pull * (1 / curvature);
      sums[i] += residuals[i];
      weights[i] = static_cast<float>(kPerCurvature * curvature * labels_.weights[begin + i]);
    }
  }
}

bool CellClassifier::grow(const Matrix& confusion) {
  const Runtime& runtime = rows_.runtime;
  const Eigen::MatrixXf rates = confusion.cast<float>();
  const Blocks blocks{rows_.count(), kLinearisedRows};
  const int threads = runtime.threads_for(blocks.count(), 400.0 * base_.size());
  const PerThread<Lanes> odds(threads, labels_.classes * kLinearisedRows);
  runtime.run(threads, blocks.count(), [&](Index block, int thread) {
    find_odds(blocks.begin(block), blocks.length(block), odds[thread]);
    linearise(rates, blocks.begin(block), blocks.length(block), odds[thread]);
  });
  return fit_.grow();
}

CellClassifier::Result CellClassifier::finish() {
  // Over kPerCurvature, half of the weighted squares is the log-likelihood that there is to gain.
  double squares = 0;
  for (Index k = 0; k < labels_.outputs(); ++k) {
    for (Index i = 0; i < rows_.count(); ++i) {
      squares += fit_.weights(k)[i] * std::pow(fit_.residuals(k)[i][rows_.folds[i]], 2);
    }
  }
  CellFit::Result found = fit_.finish();
  return {std::move(found.layer), bias_, base_ + found.left_out,
          std::log(found.optimism) * squares / (kPerCurvature * labels_.weights.sum())};
}

}  // namespace robustelm

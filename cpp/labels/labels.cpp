#include "labels/labels.hpp"

#include "data/sample.hpp"

namespace robustelm {
namespace {

// No class is less likely than exp(-this), which keeps every product a normal number.
constexpr double kWidestLogitGap = 80;
// No row asks for a longer step than this, and none counts as flatter than that.
constexpr double kLongestStep = 4, kLeastCurvature = 0.01;

}  // namespace

Labels Labels::of(Index classes, const Eigen::Ref<const Matrix>& codes, Vector weights) {
  Labels labels{classes, {}, std::move(weights)};
  for (const double code : codes.col(0)) labels.codes.push_back(static_cast<Index>(code));
  return labels;
}

Vector Labels::totals() const {
  Vector totals = Vector::Zero(classes);
  for (Index i = 0; i < rows(); ++i) totals[codes[i]] += weights[i];
  return totals;
}

Labels Labels::take(const std::vector<Index>& rows) const {
  Labels taken{classes, {}, weights(rows), {}, error_share};
  for (const Index row : rows) {
    taken.codes.push_back(codes[row]);
    if (!verified.empty()) taken.verified.push_back(verified[row]);
  }
  return taken;
}

Matrix class_probabilities(const Matrix& scores) {
  Matrix values(std::max<Index>(scores.rows(), 2), scores.cols());
  values.row(0).setZero();
  values.bottomRows(scores.rows()) = scores;
  Eigen::RowVectorXd highest = values.row(0), total = Eigen::RowVectorXd::Zero(values.cols());
  for (const auto row : values.rowwise()) highest = highest.cwiseMax(row);
  for (auto row : values.rowwise()) {
    row = (row - highest).array().max(-kWidestLogitGap).exp();
    total += row;
  }
  total = total.cwiseInverse();
  for (auto row : values.rowwise()) row.array() *= total.array();
  return values;
}

Vector condition_on_labels(Matrix& probabilities, const Labels& labels, const Matrix& confusion) {
  const Index rows = probabilities.cols(), *codes = labels.codes.data();
  Vector likelihoods = Vector::Zero(rows);
  for (Index k = 0; k < probabilities.rows(); ++k) {
    double* __restrict joint = probabilities.row(k).data();
    const double* __restrict rates = confusion.row(k).data();
    for (Index i = 0; i < rows; ++i) joint[i] *= rates[codes[i]];
    for (std::size_t i = 0; i < labels.verified.size(); ++i) {
      if (labels.verified[i] && codes[i] != k) joint[i] = 0;
    }
    likelihoods += probabilities.row(k);
  }
  const Eigen::RowVectorXd reciprocals = likelihoods.cwiseInverse();
  for (auto row : probabilities.rowwise()) row.array() *= reciprocals.array();
  return likelihoods;
}

LabelSlopes LabelSlopes::of(const Matrix& scores, const Labels& labels, const Matrix& confusion) {
  const Matrix before = class_probabilities(scores);
  Matrix after = before;
  condition_on_labels(after, labels, confusion);
  const Matrix pulls = (after - before).bottomRows(labels.outputs());
  // That of right labels, which is at least the true curvature.
  const Vector curvatures = (before.array() * (1 - before.array())).colwise().maxCoeff();
  const Vector needed = pulls.cwiseAbs().colwise().maxCoeff() / kLongestStep;
  return {kPerCurvature * pulls,
          kPerCurvature * curvatures.cwiseMax(needed).cwiseMax(kLeastCurvature)};
}

}  // namespace robustelm

#include "labels/labels_fit.hpp"

#include <cmath>

#include "labels/labels_floors.hpp"
#include "solvers/quasi_newton.hpp"

namespace robustelm {
namespace {

// The prior variances of the log of the scale, and of a class's bias.
constexpr double kScaleVariance = 1, kBiasVariance = 4;
// A rate's prior counts as this share of the rows that show its floor. It is centred on the floor
// if that is level, and else on 0.
constexpr double kLevelTrust = 0.3, kSlopingDoubt = 0.015;
// No errors is a local optimum, so a fit with errors starts from scores that are this much sharper.
constexpr double kFirstSharpening = 1.5;
// The odds of a wrong label at which half of the errors are taken as true; see FewErrors.
constexpr double kFewErrors = 0.05;
// Of a wrong label, where the caller says that there are none. No score outweighs it.
constexpr double kNever = 1e-60;
// A fit ends with a step that gains less log-likelihood than this.
constexpr double kLeastLabelGain = 0.02;
constexpr int kMostLabelSteps = 30;

// Minimises from `at`, and returns the least cost. `evaluate` fills in a slope from its `coef`.
double minimise(Callback<double(Slope&)> evaluate, Slope& at) {
  QuasiNewton memory;
  double cost = evaluate(at);
  for (int step = 0; step < kMostLabelSteps; ++step) {
    Matrix direction = memory.empty() ? at.step : memory.direction(at);
    direction /= std::max(direction.cwiseAbs().maxCoeff(), 1.0);
    Slope next;
    double next_cost = kInfinity;
    for (double length = 1; !(next_cost < cost); length /= 3) {
      if (length < 0.01) return cost;
      next.coef = at.coef + length * direction;
      next_cost = evaluate(next);
    }
    memory.learn(at, next);
    at = std::move(next);
    if (std::exchange(cost, next_cost) - next_cost < kLeastLabelGain && step > 1) break;
  }
  return cost;
}

// Before any sign of it, about one label in all is wrong. So no label is impossible.
Matrix least_odds(const Labels& labels) {
  const Eigen::ArrayXd totals = labels.totals().array() + 0.01;
  const double share = labels.error_share == 0 ? kNever : 1 / std::max(totals.sum(), 1000.0);
  const Vector odds = share * totals / totals.sum();
  return odds.transpose().replicate(labels.classes, 1);
}

// Unless the rows show a level floor for all errors, the caller's share is taken for one. A floor
// that is still falling is a bound, and overrules a higher share.
void expect_errors(ErrorPattern& pattern, const Labels& labels) {
  const double share = *labels.error_share, odds = share / (1 - share) / (labels.classes - 1);
  if (pattern.rates.empty()) return;
  ErrorPattern::Rate& common = pattern.rates[0];
  if (!common.is_level) common = {std::min(odds, common.odds), common.rows, true};
}

Matrix odds_of(const Matrix& confusion) {
  return confusion.array().colwise() / confusion.diagonal().array();
}

Matrix confusion_of(Matrix odds) {
  odds.diagonal().setOnes();
  return odds.array().colwise() / odds.rowwise().sum().array();
}

// Minus the log of the likelihood times the prior. Its unknowns are the log of the scale, the
// biases, and the square roots of the pattern's odds. In those the curvature is nearly constant.
class LabelObjective {
 public:
  LabelObjective(const Matrix& scores, const Labels& labels, ErrorPattern pattern, Matrix odds)
      : scores_(scores),
        labels_(labels),
        pattern_(std::move(pattern)),
        fixed_odds_(std::move(odds)),
        first_root_(1 + labels.outputs()),
        means_(Vector::Zero(first_root_ + pattern_.rates.size())),
        precisions_(Vector::Constant(means_.size(), 1 / kBiasVariance)) {
    precisions_[0] = 1 / kScaleVariance;
    for (Index at = first_root_; at < means_.size(); ++at) {
      const ErrorPattern::Rate rate = pattern_.rates[at - first_root_];
      means_[at] = rate.is_level ? std::sqrt(rate.odds) : 0;
      precisions_[at] =
          4 * (rate.is_level ? kLevelTrust * rate.rows + 1 : kSlopingDoubt * rate.rows + 3);
    }
  }

  // From a calibration that is known to be near.
  Calibration minimum(double scale, const Vector& bias) const {
    Slope at{means_.transpose(), {}, {}};
    at.coef(0, 0) = std::log(scale);
    at.coef.middleCols(1, bias.size()) = bias.transpose();
    Index root = first_root_;
    for (const ErrorPattern::Rate& rate : pattern_.rates) {
      at.coef(0, root++) = std::sqrt(rate.odds + 1e-3 / labels_.classes);  // 0 couldn't move
    }
    const double cost = minimise(*this, at);
    Calibration found = calibration(at.coef.transpose());
    found.cost = cost / labels_.weights.sum();
    return found;
  }

  double operator()(Slope& at) const {
    const Vector values = at.coef.transpose();
    const Index classes = labels_.classes, outputs = labels_.outputs();
    const Calibration trial = calibration(values);
    const Matrix before = trial.probabilities(scores_);
    Matrix after = before;
    const Vector likelihoods = condition_on_labels(after, labels_, trial.confusion);

    // Each curvature is taken as the sum of the rows' squared slopes.
    Vector descent = Vector::Zero(values.size()), curvature = descent;
    Vector by_scale = Vector::Zero(labels_.rows());
    for (Index k = 0; k < outputs; ++k) {
      const Vector pulls = after.row(classes - outputs + k) - before.row(classes - outputs + k);
      descent[1 + k] = labels_.weights.dot(pulls);
      curvature[1 + k] = labels_.weights.dot(pulls.cwiseAbs2());
      by_scale += trial.scale * pulls.cwiseProduct(scores_.row(k).transpose());
    }
    descent[0] = labels_.weights.dot(by_scale);
    curvature[0] = labels_.weights.dot(by_scale.cwiseAbs2());

    Matrix counts = Matrix::Zero(classes, classes);
    for (Index k = 0; k < classes && !pattern_.rates.empty(); ++k) {
      for (Index i = 0; i < labels_.rows(); ++i) {
        counts(k, labels_.codes[i]) += labels_.weights[i] * after(k, i);
      }
    }
    const Vector sizes = counts.rowwise().sum();
    for_each_error([&](Index k, Index j, Index root) {
      const double right = trial.confusion(k, k);
      descent[root] += 2 * values[root] * right * (counts(k, j) / trial.confusion(k, j) - sizes[k]);
      curvature[root] += 2 * right * sizes[k];
    });

    const Vector gaps = values - means_;
    at.descent = (descent - precisions_.cwiseProduct(gaps)).transpose();
    at.step = at.descent.array() / (curvature + precisions_).transpose().array();
    return precisions_.dot(gaps.cwiseAbs2()) / 2 -
           labels_.weights.dot(likelihoods.array().log().matrix());
  }

 private:
  template <class Use>
  void for_each_error(const Use& use) const {
    for (Index j = 0; j < pattern_.places.cols(); ++j) {
      for (Index k = 0; k < pattern_.places.rows(); ++k) {
        if (pattern_.places(k, j) >= 0) use(k, j, first_root_ + pattern_.places(k, j));
      }
    }
  }

  Calibration calibration(const Vector& values) const {
    Matrix odds = fixed_odds_;
    for_each_error(
        [&](Index k, Index j, Index root) { odds(k, j) += values[root] * values[root]; });
    return {std::exp(values[0]), values.segment(1, labels_.outputs()),
            confusion_of(std::move(odds))};
  }

  const Matrix& scores_;
  const Labels& labels_;
  const ErrorPattern pattern_;
  const Matrix fixed_odds_;
  const Index first_root_;
  Vector means_, precisions_;  // of the prior
};

}  // namespace

Calibration Calibration::none(const Labels& labels) {
  return {1, Vector::Zero(labels.outputs()), confusion_of(least_odds(labels))};
}

Calibration rescaled(const Matrix& scores, const Labels& labels, const Matrix& confusion) {
  return LabelObjective(scores, labels, {}, odds_of(confusion))
      .minimum(1, Vector::Zero(labels.outputs()));
}

Calibration calibrate(const Matrix& scores, const Labels& labels, const Matrix& before,
                      FewErrors few) {
  const Matrix least = least_odds(labels);
  const Calibration plain =
      LabelObjective(scores, labels, {}, least).minimum(1, Vector::Zero(labels.outputs()));
  if (labels.error_share == 0) return plain;
  ErrorPattern pattern = find_floors(plain.probabilities(scores), labels, before);
  if (labels.error_share) expect_errors(pattern, labels);
  if (pattern.rates.empty()) return plain;
  const Calibration found =
      LabelObjective(scores, labels, std::move(pattern), least)
          .minimum(kFirstSharpening * plain.scale, kFirstSharpening * plain.bias);
  if (few == FewErrors::doubted) return found;

  Matrix odds = odds_of(found.confusion);
  for (auto row : odds.rowwise()) {
    const double ratio = std::pow((row.sum() - 1) / kFewErrors, 4);
    row *= ratio / (1 + ratio);
  }
  return LabelObjective(scores, labels, {}, odds.cwiseMax(least)).minimum(found.scale, found.bias);
}

}  // namespace robustelm

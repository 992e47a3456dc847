#include "likelihood/judge.hpp"

#include "likelihood/error_fit.hpp"
#include "likelihood/working.hpp"

namespace robustelm {

const char* Errors::family_name() const {
  Index family = kFamilyCount - 1;
  for (const ErrorModel& output : outputs) family = std::min(family, output.family);
  return kFamilies[family]->name;
}

Judge::Judge(Errors errors, Index columns)
    : models_(std::move(errors.outputs)), columns_(columns), spread_(errors.spread, columns, 0) {
  State::require(errors.spread.outputs == outputs(), "spread");
}

Matrix Judge::widenings(const Runtime& runtime, const Inputs& inputs,
                        const Vector& leverages) const {
  const Matrix logs = spread_.evaluate(runtime, inputs, {});
  return logs.array().max(-kMostLogSpread).min(kMostLogSpread).exp().colwise() *
         (1 + leverages.array().min(1e100)).sqrt();
}

std::pair<Matrix, Matrix> Judge::intervals(const Runtime& runtime, const Matrix& means,
                                           const Matrix& widenings, double coverage) const {
  Matrix low(means.rows(), outputs()), high(means.rows(), outputs());
  for (Index k = 0; k < outputs(); ++k) {
    const Matrix ends =
        models_[k].intervals(runtime, {means.col(k), widenings.col(k), {}}, coverage);
    low.col(k) = ends.col(0);
    high.col(k) = ends.col(1);
  }
  return {std::move(low), std::move(high)};
}

Matrix Judge::causes(const Runtime& runtime, const Matrix& means, const Matrix& widenings,
                     const Matrix& y) const {
  Matrix worst = Matrix::Zero(y.rows(), kCauses);
  for (Index k = 0; k < outputs(); ++k) {
    const Matrix found = models_[k].causes(runtime, {means.col(k), widenings.col(k), {}}, y.col(k));
    for (Index i = 0; i < y.rows(); ++i) {
      if (found.row(i).sum() > worst.row(i).sum()) worst.row(i) = found.row(i);
    }
  }
  return worst;
}

Pulls Judge::pulls(const Runtime& runtime, const std::vector<Link>& links, const Scores& scores,
                   const Matrix& widenings, const Matrix& y) const {
  const Index rows = y.rows();
  Pulls result{scores.smooth, Vector::Constant(rows, kInfinity), Vector::Ones(rows),
               Vector::Zero(rows)};
  for (Index k = 0; k < outputs(); ++k) {
    const Forecast forecast{means_of(links[k], scores.total.col(k)), widenings.col(k), {}};
    Array density;
    const Array beliefs = models_[k].beliefs(runtime, forecast, y.col(k), &density);
    const WorkingRows working = linearise(links[k], y.col(k), scores.total.col(k), beliefs);
    result.targets.col(k) += working.residuals.matrix();
    result.weights = result.weights.cwiseMin(working.weights.matrix());
    result.beliefs = result.beliefs.cwiseMin(beliefs.matrix());
    result.costs.array() += std::log(models_[k].unit) - density.log();
  }
  return result;
}

std::vector<ErrorModel> Judge::relearned(const Matrix& means, const Matrix& widenings,
                                         const Matrix& y, const Vector& weights) const {
  std::vector<ErrorModel> models;
  const Array counts = weights / weights.maxCoeff();
  for (Index k = 0; k < outputs(); ++k) {
    ErrorFit fit(models_[k], {means.col(k), widenings.col(k), {}}, y.col(k), counts / counts.mean(),
                 Array::Ones(y.rows()));
    fit.step();
    fit.revise(2);
    models.push_back(fit.calibrated(1));
  }
  return models;
}

}  // namespace robustelm

#include "objective/objective.hpp"

namespace robustelm {
namespace {

constexpr Index kLeastFloat32Rows = 1000;

}  // namespace

void Rescaling::apply(Matrix& coef) const {
  coef *= scale;
  for (Index k = 0; k < bias.size(); ++k) coef(k, coef.cols() - 1) += bias[k];
}

void Rescaling::apply_to_scores(Matrix& scores) const {
  if (scale != 1) scores *= scale;
  for (Index k = 0; k < bias.size(); ++k) scores.row(k).array() += bias[k];
}

Objective::Objective(const TrainingRows& rows, const FitOptions& request, Index outputs)
    : scores(Matrix::Zero(outputs, rows.count())),
      leverages(Vector::Zero(rows.count())),
      centres(Vector::Zero(outputs)),
      scales(Vector::Ones(outputs)),
      precision(request.hidden && rows.sample.rows() >= kLeastFloat32Rows ? Precision::float32
                                                                          : request.precision),
      rows_(rows),
      request_(request) {}

void Objective::linearise(FoldRows folds) {
  const std::vector<WorkingRows> outputs = working();
  for (Index k = 0; k < scores.rows(); ++k) {
    const WorkingRows& output = outputs[k];
    Lanes* lanes = folds.residuals + k * rows_.count();
    float* weights = folds.weights + k * rows_.count();
    const double per_unit = 1 / folds.units[k], per_row = 1 / output.row_weight;
    for_each_row(rows_.runtime, rows_.count(), 60, [&](Index i) {
      lanes[i] += static_cast<float>(output.residuals[i] * per_unit) - lanes[i][rows_.folds[i]];
      weights[i] = static_cast<float>(rows_.weights[i] * output.weights[i] * per_row);
    });
  }
}

TargetTraits traits_of(const FitOptions& request, Index target_columns) {
  if (request.classes == 0) return {target_columns, false};
  return {request.classes == 2 ? 1 : request.classes, true};
}

TargetTraits traits_of(const FitOptions& request, const Eigen::Ref<const Matrix>& targets) {
  TargetTraits traits = traits_of(request, targets.cols());
  if (request.classes == 0) return traits;
  std::vector<double> counts(request.classes);
  for (Index i = 0; i < targets.rows(); ++i) ++counts[static_cast<Index>(targets(i, 0))];
  const double commonest = *std::max_element(counts.begin(), counts.end());
  traits.telling_share = std::min(2 * (1 - commonest / targets.rows()), 1.0);
  return traits;
}

std::unique_ptr<Objective> objective_for(const TrainingRows& rows, const FitOptions& request,
                                         const ObjectiveOptions& options, Random& random) {
  return (request.classes == 0 ? amounts_objective : labels_objective)(rows, request, options,
                                                                       random);
}

}  // namespace robustelm

#include "objective/training_rows.hpp"

namespace robustelm {
namespace {

// Fewer copies aren't worth a copy of a large X. They only share their folds.
constexpr double kLeastMergedShare = 0.05;

}  // namespace

TrainingRows::TrainingRows(const Runtime& runtime, const Data& data, const FitOptions& request,
                           Callback<Index(Index)> sample_rows, Random& random)
    : runtime(runtime), blocked(request.blocked) {
  const Index given = data.inputs.rows;
  Copies copies = find_copies(runtime, data, request.separate);
  const Index wanted = affordable_rows(sample_rows(copies.distinct), data.inputs.columns);
  if (copies.distinct < given &&
      (copies.distinct <= wanted || copies.distinct <= (1 - kLeastMergedShare) * given)) {
    data.inputs.require_finite();  // while its message can name the caller's row
    distinct_.emplace(data, copies);
    row_for_ = std::move(distinct_->row_for);
  }
  const Data merged = distinct_ ? distinct_->data() : data;
  sample = draw_sample(runtime, merged, wanted, random);
  sampled = sample.sources;

  const bool complete = sample.rows() == merged.inputs.rows;
  inputs = complete ? sample.view() : merged.inputs;
  targets = complete ? sample.targets : Matrix(merged.targets);
  weights = complete ? sample.weights : Vector(merged.weights * sample.weight_factor);
  if (distinct_) sample.weight_factor *= distinct_->weight_factor;
  if (complete) {
    std::vector<Index> places(count());
    for (Index i = 0; i < count(); ++i) places[std::exchange(sampled[i], i)] = i;
    for (Index& row : row_for_) row = places[row];
    if (!distinct_) row_for_ = std::move(places);
  }

  const auto place = [&](Index row) { return row_for_.empty() ? row : row_for_[row]; };
  verified.setZero(request.verified.size() > 0 ? count() : 0);
  for (Index i = 0; i < request.verified.size(); ++i) {
    if (request.verified[i] > 0) verified[place(i)] = 1;
  }
  if (!row_for_.empty()) copies.firsts.clear();
  folds = request.folds.empty() ? draw_folds(count(), copies.firsts, random) : Folds(count());
  for (Index i = request.folds.size() - 1; i >= 0; --i) folds[place(i)] = request.folds[i];
}

Folds TrainingRows::folds_of(const std::vector<Index>& rows) const {
  Folds taken;
  for (const Index row : rows) taken.push_back(folds[row]);
  return taken;
}

Design TrainingRows::design(const Network& network, const std::vector<Index>& rows,
                            Precision precision) const {
  if (static_cast<Index>(rows.size()) == count()) return {runtime, network, inputs, precision};
  return {runtime, network, RowSelection(inputs, rows).view(), precision};
}

Matrix TrainingRows::for_caller(Matrix values) const {
  if (row_for_.empty()) return values;
  return values(row_for_, Eigen::indexing::all);
}

}  // namespace robustelm

#include "auto/training_rows.hpp"

#include <numeric>

#include "data/bulk.hpp"
#include "data/guarded_scaling.hpp"

namespace robustelm {
namespace {

constexpr double kTrimmedShare = 0.005;
// Cuts are placed on an eighth of the rows within these limits.
constexpr Index kLeastCutRows = 2048, kMostCutRows = 65536;

}  // namespace

TrainingRows::TrainingRows(const Runtime& runtime, const Data& data, const FitOptions& options,
                           Index sample_rows, Random& random)
    : runtime(runtime),
      sample(draw_sample(runtime, data, sample_rows, random)),
      inputs(sample.complete() ? sample.view() : data.inputs),
      targets(sample.complete() ? Eigen::Ref<const Matrix>(sample.targets) : data.targets),
      weights(sample.complete() ? sample.weights : Vector(data.weights * sample.weight_factor)),
      sampled(sample.sources),
      folds(options.levels.empty() ? Folds() : options.folds),
      data_(data),
      options_(options) {
  if (sample.complete()) {
    std::iota(sampled.begin(), sampled.end(), 0);
    folds.resize(folds.empty() ? 0 : count());
    for (std::size_t i = 0; i < folds.size(); ++i) folds[i] = options.folds[sample.sources[i]];
  } else if (sample.merges) {
    firsts = first_copies(data);
  }
  if (folds.empty()) folds = draw_folds(count(), firsts, random);
}

Network TrainingRows::bare_network(bool has_cells) const {
  if (!options_.hidden) return Network::identity(inputs.columns);
  const Hidden& hidden = *options_.hidden;
  Network network;
  network.scaling = hidden.scaling
                        ? learn_scaling(runtime, *hidden.scaling, data_.inputs, data_.weights)
                        : learn_guarded_scaling(runtime, sample, has_cells ? kTrimmedShare : 0);
  network.scaling.factor.tail(options_.levels.size()).setZero();  // a code is no number
  network.direct = hidden.direct.value_or(
      inputs.columns <= (data_.inputs.row_starts ? kMostSparseDirectInputs : kMostDirectInputs));
  return network;
}

BinnedTable TrainingRows::binned(const Network& network, const Matrix& coef, Random& random) const {
  std::vector<Index> columns(inputs.columns - options_.levels.size());
  std::iota(columns.begin(), columns.end(), 0);
  if (static_cast<Index>(columns.size()) > kMostBinnedColumns) {
    const Matrix& first = network.layers[0].weights;
    Vector leaning = Vector::Ones(first.cols());
    if (network.layers.size() == 1) leaning = coef.leftCols(first.cols()).colwise().squaredNorm();
    columns = ascending_order(-(first.cwiseAbs2() * leaning).head(columns.size()));
    columns.resize(kMostBinnedColumns);
    std::sort(columns.begin(), columns.end());
  }
  const Index cut_rows = std::clamp(count() / 8, kLeastCutRows, kMostCutRows);
  return {runtime, inputs, columns, spread_rows(count(), cut_rows, random)};
}

std::vector<CodedColumn> TrainingRows::coded_columns() const {
  std::vector<CodedColumn> coded;
  Vector values(count());
  for (const Index levels : options_.levels) {
    const Index column = inputs.columns - options_.levels.size() + coded.size();
    gather_columns(inputs, 0, count(), {column}, values.data(), count());
    coded.push_back({column, levels, {}});
    for (const double code : values) {
      coded.back().codes.push_back(code >= 0 && code < levels ? static_cast<std::int32_t>(code)
                                                              : -1);
    }
  }
  return coded;
}

Design TrainingRows::design(const Network& network, const std::vector<Index>& rows,
                            Precision precision) const {
  if (static_cast<Index>(rows.size()) == count()) return {runtime, network, inputs, precision};
  if (!inputs.row_starts) {
    Matrix taken(static_cast<Index>(rows.size()), inputs.columns);
    for (Index i = 0; i < taken.rows(); ++i) inputs.copy(rows[i], 0, inputs.columns, &taken(i, 0));
    return {runtime, network, Inputs::view_of(taken), precision};
  }
  std::vector<std::int64_t> starts{0}, ids;
  std::vector<double> values;
  with_scalar(inputs.precision, [&](auto zero) {
    for (const Index row : rows) {
      const auto begin = inputs.row_starts[row], end = inputs.row_starts[row + 1];
      const auto* all = static_cast<const decltype(zero)*>(inputs.values);
      ids.insert(ids.end(), inputs.column_ids + begin, inputs.column_ids + end);
      values.insert(values.end(), all + begin, all + end);
      starts.push_back(static_cast<std::int64_t>(ids.size()));
    }
  });
  Inputs taken{values.data(), Precision::float64, static_cast<Index>(rows.size()), inputs.columns};
  taken.row_starts = starts.data();
  taken.column_ids = ids.data();
  return {runtime, network, taken, precision};
}

Matrix TrainingRows::for_caller(Matrix values) const {
  if (!sample.complete()) return values;
  return values(sample.row_for, Eigen::indexing::all);
}

}  // namespace robustelm

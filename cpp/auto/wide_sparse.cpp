#include "auto/wide_sparse.hpp"

#include "data/screening.hpp"

namespace robustelm {
namespace {

constexpr Index kMostUnscreenedColumns = 4096;

// Each of these moves column j of a narrow model to `kept[j]`, among `columns` in all.

void spread_out(Network& network, const std::vector<Index>& kept, Index columns) {
  Scaling scaling = Scaling::identity(columns);
  scaling.factor.setZero();
  for (const auto field : {&Scaling::offset, &Scaling::factor, &Scaling::low, &Scaling::high}) {
    (scaling.*field)(kept) = network.scaling.*field;
  }
  network.scaling = std::move(scaling);
  Matrix& first = network.layers[0].weights;
  Matrix weights = Matrix::Zero(columns, first.cols());
  for (Index j = 0; j < first.rows(); ++j) weights.row(kept[j]) = first.row(j);
  first = std::move(weights);
}

void spread_out(CellLayer& cells, const std::vector<Index>& kept, Index columns) {
  const Index narrow = static_cast<Index>(kept.size());
  for (Index& input : cells.inputs) input = input < narrow ? kept[input] : input - narrow + columns;
}

// Codes have no order, so each class is screened by itself.
Matrix one_hot(const Eigen::Ref<const Matrix>& codes, Index classes) {
  Matrix columns = Matrix::Zero(codes.rows(), classes);
  for (Index i = 0; i < codes.rows(); ++i) columns(i, static_cast<Index>(codes(i, 0))) = 1;
  return columns;
}

}  // namespace

Index searched_columns(Index columns, bool sparse, const FitOptions& options) {
  // Direct links need every column, and a table's code columns must keep their place.
  const bool screened = sparse && columns > kMostUnscreenedColumns && options.hidden &&
                        !options.hidden->direct.value_or(false) && options.levels.empty();
  return screened ? kMostScreenedColumns : columns;
}

AutoFit fit_screened(const Runtime& runtime, const Data& data, const FitOptions& options) {
  const std::vector<Index> kept =
      options.classes > 2
          ? screen_columns({data.inputs, one_hot(data.targets, options.classes), data.weights})
          : screen_columns(data);
  const SparseSelection narrow(data.inputs, kept);
  FitOptions request = options;
  request.hidden->direct = false;
  AutoFit result = fit_automatically(runtime, {narrow.view(), data.targets, data.weights}, request);
  spread_out(result.network, kept, data.inputs.columns);
  spread_out(result.head.cells, kept, data.inputs.columns);
  if (auto& errors = result.conclusion.errors)
    spread_out(errors->spread, kept, data.inputs.columns);
  return result;
}

}  // namespace robustelm

// The cell solve by itself, so that it can be held against its NumPy twin.
#include <numeric>

#include "bindings/convert_head.hpp"
#include "bindings/convert_options.hpp"
#include "cells/cell_fit.hpp"

namespace robustelm::bindings {
namespace {

py::tuple solve_cells(py::handle X, const Doubles& y, py::handle weights,
                      const py::bytes& fold_of_rows, Index blocks, Index depth, double rate,
                      double ridge, int threads) {
  const Data data = to_data(X, y, weights);
  const std::string bytes = fold_of_rows;
  FitOptions request;
  request.folds.assign(bytes.begin(), bytes.end());
  require_match(request, data);
  require(!bytes.empty() && depth >= 1 && depth <= kMostCellDepth,
          "the folds or the depth are out of range");
  CellOptions options{depth, rate, ridge};
  options.most_blocks = blocks;
  options.patience = 0;
  CellFit::Result found = without_gil(threads, [&](const Runtime& runtime) {
    Random random(0);
    std::vector<Index> columns(data.inputs.columns);
    std::iota(columns.begin(), columns.end(), 0);
    const BinnedTable table(runtime, data.inputs, columns,
                            spread_rows(data.inputs.rows, 4096, random));
    return fit_cells(runtime, table, {}, request.folds, data.targets.transpose(),
                     data.weights.transpose().replicate(data.targets.cols(), 1), options, random);
  });
  return py::make_tuple(to_dict(std::move(found.layer)),
                        to_array(Matrix(found.left_out.transpose())));
}

}  // namespace

void bind_cells(py::module_& module) { module.def("solve_cells", solve_cells); }

}  // namespace robustelm::bindings

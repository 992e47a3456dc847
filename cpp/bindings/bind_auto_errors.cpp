#include "bindings/convert_head.hpp"

namespace robustelm::bindings {
namespace {

Matrix rows_of(const ErrorEvaluator& evaluator, py::handle array, Index rows = -1) {
  Matrix values = to_matrix(array);
  require(values.cols() == evaluator.outputs() && (rows < 0 || values.rows() == rows),
          "the rows don't match the error model");
  return values;
}

py::array find_widenings(const ErrorEvaluator& evaluator, py::handle X, py::handle array,
                         int threads) {
  const Inputs inputs = to_inputs(X);
  const Vector leverages = to_vector(array);
  require(inputs.columns == evaluator.columns() && leverages.size() == inputs.rows,
          "X and the leverages don't match the error model");
  const auto work = [&](const Runtime& runtime) {
    return evaluator.widenings(runtime, inputs, leverages);
  };
  return to_array(without_gil(threads, work, kFlopsToJudge * inputs.rows));
}

py::tuple find_intervals(const ErrorEvaluator& evaluator, py::handle predicted, py::handle factors,
                         double coverage, int threads) {
  const Matrix means = rows_of(evaluator, predicted),
               widenings = rows_of(evaluator, factors, means.rows());
  const auto work = [&](const Runtime& runtime) {
    return evaluator.intervals(runtime, means, widenings, coverage);
  };
  auto [low, high] = without_gil(threads, work, kFlopsToJudge * means.size());
  return py::make_tuple(to_array(std::move(low)), to_array(std::move(high)));
}

py::array find_quantiles(const ErrorEvaluator& evaluator, py::handle predicted, py::handle factors,
                         double share, int threads) {
  const Matrix means = rows_of(evaluator, predicted),
               widenings = rows_of(evaluator, factors, means.rows());
  const auto work = [&](const Runtime& runtime) {
    return evaluator.quantiles(runtime, means, widenings, share);
  };
  return to_array(without_gil(threads, work, kFlopsToJudge * means.size()));
}

py::object find_quantile_table(const ErrorEvaluator& evaluator, Index output, py::handle shares) {
  require(output >= 0 && output < evaluator.outputs(), "there is no such output");
  const std::optional<State> table = quantile_table(evaluator.model(output), to_vector(shares));
  return table ? py::object(to_dict(*table)) : py::none();
}

py::tuple find_doubts(const ErrorEvaluator& evaluator, py::handle predicted, py::handle factors,
                      py::handle targets, int threads) {
  const Matrix means = rows_of(evaluator, predicted),
               widenings = rows_of(evaluator, factors, means.rows());
  const Matrix y = rows_of(evaluator, targets, means.rows());
  const auto work = [&](const Runtime& runtime) {
    return evaluator.doubts(runtime, means, widenings, y);
  };
  return to_tuple(without_gil(threads, work, kFlopsToJudge * means.size()));
}

py::list find_relearned(const ErrorEvaluator& evaluator, py::handle predicted, py::handle factors,
                        py::handle targets, py::handle counts) {
  const Matrix means = rows_of(evaluator, predicted),
               widenings = rows_of(evaluator, factors, means.rows());
  const Matrix y = rows_of(evaluator, targets, means.rows());
  const Vector weights = to_weights(counts, y.rows());
  require(y.rows() > 0 && weights.size() == y.rows(), "the weights don't match the rows");
  return to_list(without_gil(
      1, [&](const Runtime&) { return evaluator.relearned(means, widenings, y, weights); }));
}

py::object family_objection(const std::string& name, py::handle targets, py::handle counts) {
  const Matrix y = to_matrix(targets);
  const Vector weights = to_weights(counts, y.rows());
  require(y.rows() > 0 && weights.size() == y.rows(), "the weights don't match the rows");
  const std::optional<Family> family = family_named(name);
  for (Index k = 0; family && k < y.cols(); ++k) {
    if (const auto objection = objection_to(*family, y.col(k), weights))
      return py::make_tuple(objection->problem, objection->row, k);
  }
  return py::none();
}

}  // namespace

void bind_auto_errors(py::module_& module) {
  py::class_<ErrorEvaluator>(module, "ErrorEvaluator", py::module_local())
      .def(py::init([](py::handle state, Index columns) {
        return ErrorEvaluator(to_errors(state), columns);
      }))
      .def("widenings", find_widenings)
      .def("intervals", find_intervals)
      .def("quantiles", find_quantiles)
      .def("quantile_table", find_quantile_table)
      .def("doubts", find_doubts)
      .def("relearned", find_relearned);
  module.def("family_objection", family_objection);
}

}  // namespace robustelm::bindings

#include "bindings/convert_head.hpp"

namespace robustelm::bindings {
namespace {

constexpr double kFlopsToJudge = 1000;

Matrix rows_of(const Judge& judge, py::handle array, Index rows = -1) {
  Matrix values = to_matrix(array);
  require(values.cols() == judge.outputs() && (rows < 0 || values.rows() == rows),
          "the rows don't match the error model");
  return values;
}

py::array judge_widenings(const Judge& judge, py::handle X, py::handle array, int threads) {
  const Inputs inputs = to_inputs(X);
  const Vector leverages = to_vector(array);
  require(inputs.columns == judge.columns() && leverages.size() == inputs.rows,
          "X and the leverages don't match the error model");
  const auto work = [&](const Runtime& runtime) {
    return judge.widenings(runtime, inputs, leverages);
  };
  return to_array(without_gil(threads, work, kFlopsToJudge * inputs.rows));
}

py::tuple judge_intervals(const Judge& judge, py::handle predicted, py::handle factors,
                          double coverage, int threads) {
  const Matrix means = rows_of(judge, predicted), widenings = rows_of(judge, factors, means.rows());
  const auto work = [&](const Runtime& runtime) {
    return judge.intervals(runtime, means, widenings, coverage);
  };
  auto [low, high] = without_gil(threads, work, kFlopsToJudge * means.size());
  return py::make_tuple(to_array(std::move(low)), to_array(std::move(high)));
}

py::array judge_quantiles(const Judge& judge, py::handle predicted, py::handle factors,
                          double share, int threads) {
  const Matrix means = rows_of(judge, predicted), widenings = rows_of(judge, factors, means.rows());
  const auto work = [&](const Runtime& runtime) {
    return judge.quantiles(runtime, means, widenings, share);
  };
  return to_array(without_gil(threads, work, kFlopsToJudge * means.size()));
}

py::object judge_quantile_table(const Judge& judge, Index output, py::handle shares) {
  require(output >= 0 && output < judge.outputs(), "there is no such output");
  const std::optional<State> table = quantile_table(judge.model(output), to_vector(shares));
  return table ? py::object(to_dict(*table)) : py::none();
}

py::array judge_causes(const Judge& judge, py::handle predicted, py::handle factors,
                       py::handle targets, int threads) {
  const Matrix means = rows_of(judge, predicted), widenings = rows_of(judge, factors, means.rows());
  const Matrix y = rows_of(judge, targets, means.rows());
  const auto work = [&](const Runtime& runtime) {
    return judge.causes(runtime, means, widenings, y);
  };
  return to_array(without_gil(threads, work, kFlopsToJudge * means.size()));
}

py::list judge_relearned(const Judge& judge, py::handle predicted, py::handle factors,
                         py::handle targets, py::handle counts) {
  const Matrix means = rows_of(judge, predicted), widenings = rows_of(judge, factors, means.rows());
  const Matrix y = rows_of(judge, targets, means.rows());
  const Vector weights = to_weights(counts, y.rows());
  require(y.rows() > 0 && weights.size() == y.rows(), "the weights don't match the rows");
  return to_list(without_gil(
      1, [&](const Runtime&) { return judge.relearned(means, widenings, y, weights); }));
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

void bind_judge(py::module_& module) {
  py::class_<Judge>(module, "Judge", py::module_local())
      .def(py::init(
          [](py::handle state, Index columns) { return Judge(to_errors(state), columns); }))
      .def("widenings", judge_widenings)
      .def("intervals", judge_intervals)
      .def("quantiles", judge_quantiles)
      .def("quantile_table", judge_quantile_table)
      .def("causes", judge_causes)
      .def("relearned", judge_relearned);
  module.def("family_objection", family_objection);
}

}  // namespace robustelm::bindings

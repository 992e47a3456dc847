#include "bindings/convert_head.hpp"
#include "bindings/convert_model.hpp"
#include "bindings/convert_options.hpp"
#include "passes/chunk_pass.hpp"

namespace robustelm::bindings {
namespace {

Estimate to_estimate(const py::dict& fields) {
  const auto number = [&](const char* name) { return fields[name].cast<double>(); };
  Estimate estimate{to_network(fields["network"]),
                    to_precision(fields["dtype"]),
                    fields["intercept"].cast<bool>(),
                    number("weight_unit"),
                    to_vector(fields["shift"]),
                    to_vector(fields["centre"]),
                    to_matrix(fields["coef"]),
                    to_vector(fields["penalties"]) / number("weight_unit"),
                    {to_method(fields["method"]), {number("deviation"), number("cut")}, {}}};
  Method& method = estimate.rule.method;
  if (method.C) *method.C *= estimate.weight_unit;
  const Index outputs = estimate.centre.size();
  if (!fields["head"].is_none()) estimate.head = to_head(fields["head"]);
  require(!estimate.head || static_cast<Index>(estimate.head->links.size()) == outputs,
          "the estimate's head doesn't match it");
  if (fields.contains("confusion")) {
    estimate.confusion = to_matrix(fields["confusion"]);
    estimate.damping = number("damping");
    const Index classes = estimate.confusion.rows();
    require(classes == std::max<Index>(outputs, 2) && estimate.confusion.cols() == classes,
            "the estimate's confusion doesn't match it");
  } else if (!fields["evaluator"].is_none()) {
    estimate.evaluator = fields["evaluator"].cast<const ErrorEvaluator*>();
    require(estimate.evaluator->outputs() == outputs &&
                estimate.evaluator->columns() == estimate.network.inputs(),
            "the estimate's errors don't match it");
  } else if (method.algorithm == Algorithm::automatic) {
    estimate.rule.noise = to_noise(fields["errors"]);
  }
  const Index features = estimate.network.features();
  require(estimate.shift.size() == features && estimate.penalties.size() == features &&
              estimate.coef.cols() == features + 1 &&
              estimate.coef.rows() == estimate.centre.size(),
          "the estimate's shapes don't match");
  return estimate;
}

Data to_chunk(const Estimate& estimate, py::handle X, const Doubles& y, py::handle weights) {
  Data chunk = to_data(X, y, weights);
  const Index classes = estimate.confusion.rows();
  require(chunk.inputs.columns == estimate.network.inputs() &&
              chunk.targets.cols() == (classes ? 1 : estimate.centre.size()),
          "the chunk doesn't match the estimate");
  for (Index i = 0; classes && i < chunk.targets.rows(); ++i) {
    require(chunk.targets(i, 0) >= 0 && chunk.targets(i, 0) < classes, "a label is out of range");
  }
  chunk.weights /= estimate.weight_unit;
  return chunk;
}

py::tuple weighed_arrays(WeighedRows rows) {
  return py::make_tuple(to_array(std::move(rows.residuals)), to_array(std::move(rows.factors)),
                        to_array(std::move(rows.means)), to_array(std::move(rows.widenings)));
}

py::tuple accumulate_arrays(const py::dict& fields, py::handle X, const Doubles& y,
                            py::handle weights, py::handle decays, int threads) {
  const Estimate estimate = to_estimate(fields);
  Data chunk = to_chunk(estimate, X, y, weights);
  if (!decays.is_none()) {
    const Vector factors = to_vector(decays);
    require(factors.size() == chunk.weights.size(), "the decays don't match the rows");
    chunk.weights.array() *= factors.array();
  }
  ChunkPass pass = without_gil(
      threads, [&](const Runtime& runtime) { return accumulate(runtime, estimate, chunk); },
      2.0 * chunk.inputs.rows * sums_size(estimate));
  return py::make_tuple(to_array(std::move(pass.sums)), weighed_arrays(std::move(pass.rows)));
}

py::tuple weigh_arrays(const py::dict& fields, py::handle X, const Doubles& y, int threads) {
  const Estimate estimate = to_estimate(fields);
  Data chunk = to_chunk(estimate, X, y, py::none());
  chunk.weights.setOnes();
  return weighed_arrays(without_gil(
      threads, [&](const Runtime& runtime) { return weigh_rows(runtime, estimate, chunk); },
      2.0 * chunk.inputs.rows * chunk.inputs.columns * estimate.shift.size()));
}

py::array sums_of_posterior(const py::dict& fields, py::handle arrays) {
  const Estimate estimate = to_estimate(fields);
  const Posterior posterior = to_posterior(arrays);
  require(posterior.basis.rows() == estimate.shift.size(), "the posterior doesn't match");
  return to_array(without_gil(1, [&](const Runtime&) { return sums_behind(estimate, posterior); }));
}

py::tuple solve_arrays(const py::dict& fields, py::handle array, bool with_posterior, int threads) {
  const Estimate estimate = to_estimate(fields);
  const Vector sums = to_vector(array);
  require(sums.size() == sums_size(estimate), "the sums don't match the estimate");
  std::optional<Posterior> posterior;
  const auto work = [&](const Runtime& runtime) {
    SolvedSums solved = solve_sums(runtime, estimate, sums);
    if (with_posterior) posterior = solved.posterior(runtime);
    return solved;
  };
  SolvedSums solved = without_gil(threads, work, 0.7 * sums.size() * estimate.shift.size());
  return py::make_tuple(to_array(std::move(solved.coef)), solved.objective, solved.gain,
                        posterior ? to_dict(std::move(*posterior)) : py::dict());
}

py::tuple summarise_arrays(py::handle method, py::handle y, py::handle residuals,
                           py::handle weights, py::handle dtype) {
  const Matrix targets = to_matrix(y), values = to_matrix(residuals);
  const Vector counts = to_weights(weights, targets.rows());
  require(targets.size() > 0 && values.rows() == targets.rows() && counts.size() == targets.rows(),
          "the targets, residuals and weights don't match");
  const auto summary =
      ResidualSummary::of(to_method(method), targets, values, counts, to_precision(dtype));
  return py::make_tuple(summary.deviation, summary.cut);
}

}  // namespace

void bind_passes(py::module_& module) {
  module.def("accumulate", accumulate_arrays);
  module.def("weigh_rows", weigh_arrays);
  module.def("sums_behind", sums_of_posterior);
  module.def("solve_sums", solve_arrays);
  module.def("summarise_residuals", summarise_arrays);
}

}  // namespace robustelm::bindings

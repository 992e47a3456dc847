#include "bindings/convert.hpp"
#include "passes/chunk_pass.hpp"

namespace robustelm::bindings {
namespace {

Estimate to_estimate(py::handle object) {
  Estimate estimate{to_network(object.attr("network")),
                    to_precision(object.attr("dtype")),
                    object.attr("intercept").cast<bool>(),
                    to_vector(object.attr("shift")),
                    to_vector(object.attr("centre")),
                    to_matrix(object.attr("coef")),
                    to_vector(object.attr("penalties")),
                    {to_method(object.attr("method").attr("_given")()),
                     {object.attr("deviation").cast<double>(), object.attr("cut").cast<double>()},
                     {}}};
  const Index features = estimate.network.features();
  if (estimate.rule.method.algorithm == Algorithm::automatic) {
    estimate.rule.noise = to_noise(object.attr("noise"));
  }
  require(estimate.shift.size() == features && estimate.penalties.size() == features &&
              estimate.coef.cols() == features + 1 &&
              estimate.coef.rows() == estimate.centre.size(),
          "the estimate's shapes don't match");
  return estimate;
}

py::tuple accumulate_arrays(py::handle fields, py::handle X, const Doubles& y, py::handle weights,
                            int threads) {
  const Estimate estimate = to_estimate(fields);
  const Data chunk = to_data(X, y, weights);
  require(chunk.inputs.columns == estimate.network.inputs() &&
              chunk.targets.cols() == estimate.centre.size(),
          "the chunk doesn't match the estimate");
  ChunkPass pass = without_gil(
      threads, [&](const Runtime& runtime) { return accumulate(runtime, estimate, chunk); },
      2.0 * chunk.inputs.rows * sums_size(estimate));
  return py::make_tuple(to_array(std::move(pass.sums)), to_array(std::move(pass.residuals)));
}

py::tuple solve_arrays(py::handle fields, py::handle array, bool with_posterior, int threads) {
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
  const Vector counts = weights.is_none() ? Vector::Ones(targets.rows()) : to_vector(weights);
  require(targets.size() > 0 && values.rows() == targets.rows() && counts.size() == targets.rows(),
          "the targets, residuals and weights don't match");
  const auto summary =
      ResidualSummary::of(to_method(method), targets, values, counts, to_precision(dtype));
  return py::make_tuple(summary.deviation, summary.cut);
}

}  // namespace

void bind_passes(py::module_& module) {
  module.def("accumulate", accumulate_arrays);
  module.def("solve_sums", solve_arrays);
  module.def("summarise_residuals", summarise_arrays);
}

}  // namespace robustelm::bindings

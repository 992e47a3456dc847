#include "bindings/convert_head.hpp"

namespace robustelm::bindings {
namespace {

struct Factorisation {
  LazyPosterior posterior;
  Precision precision;
};

// `fit.posterior` is empty if the residuals are those of rows that the fit had not seen.
py::dict judge(const Factorisation& fit, const Doubles& y, const Doubles& residuals,
               py::handle weights) {
  const auto targets = view_matrix(y), errors = view_matrix(residuals);
  Vector copies = weights.is_none() ? Vector::Ones(targets.rows()) : to_vector(weights);
  require(targets.size() > 0 && errors.rows() == targets.rows() &&
              errors.cols() == targets.cols() && copies.size() == targets.rows(),
          "y, the residuals and the weights don't match");
  copies /= copies.maxCoeff();  // so that their mean can't overflow
  return to_dict(without_gil(
      0,
      [&](const Runtime& runtime) {
        const double freedom = fit.posterior ? fit.posterior(runtime).freedom : 0;
        return judge_residuals(targets, errors, copies, freedom, fit.precision);
      },
      0));
}

py::dict fit_arrays(py::handle X, const Doubles& y, py::handle weights, const py::dict& settings) {
  Data data = to_data(X, y, weights);
  const FitOptions options = to_options(settings);
  require_match(options, data);
  if (!options.hidden) data.inputs.name = "H";
  Fit result = without_gil(
      settings["threads"].cast<int>(),
      [&](const Runtime& runtime) { return fit(runtime, data, options); },
      shareable_flops(data.inputs, options));
  py::dict fields;
  fields["network"] = to_dict(std::move(result.network));
  fields["chosen"] = to_dict(result.method);
  fields["coef"] = to_array(std::move(result.coef));
  fields["residuals"] = to_array(std::move(result.residuals));
  fields["weights"] = to_array(std::move(result.weights));
  fields["objective"] = to_array(std::move(result.objective));
  fields["converged"] = result.converged;
  fields["interpolates"] = result.interpolates;
  fields["factorisation"] = Factorisation{std::move(result.posterior), options.precision};
  fields["outlier_share"] = result.outlier_share;
  fields["penalties"] = to_array(std::move(result.penalties));
  py::dict trace;
  for (const auto& [step, seconds] : result.trace.steps) trace[step] = seconds;
  fields["trace"] = trace;
  for (const char* name : {"head", "errors", "rows"}) fields[name] = py::none();
  if (result.head && !result.head->adds_nothing())
    fields["head"] = to_dict(std::move(*result.head));
  if (result.errors) {
    fields["chosen"]["family"] = result.errors->family_name();
    fields["errors"] = to_dict(std::move(*result.errors));
    fields["errors"]["columns"] = data.inputs.columns;
    fields["rows"] = to_dict(std::move(result.rows));
  }
  return fields;
}

py::dict draw_arrays(py::handle X, const Doubles& y, py::handle weights, const py::dict& settings) {
  const Data data = to_data(X, y, weights);
  const FitOptions options = to_options(settings);
  const auto draw = [&](const Runtime& runtime) {
    Random random(options.seed);
    return draw_network(runtime, options.hidden.value(), data.inputs, data.weights, random);
  };
  return to_dict(without_gil(settings["threads"].cast<int>(), draw,
                             32.0 * data.inputs.rows * data.inputs.columns));
}

}  // namespace

void bind_fit(py::module_& module) {
  py::class_<Factorisation>(module, "Factorisation", py::module_local())
      .def("judge", judge)
      .def("posterior",
           [](const Factorisation& self) { return to_dict(without_gil(0, self.posterior)); });
  module.def("fit", fit_arrays);
  module.def("draw_network", draw_arrays);
  module.def("judge_residuals",
             [](const Doubles& y, const Doubles& residuals, py::handle weights, py::handle dtype) {
               return judge({{}, to_precision(dtype)}, y, residuals, weights);
             });
  module.def("require_finite", [](py::handle X, const std::string& name) {
    Inputs inputs = to_inputs(X);
    inputs.name = name.c_str();
    without_gil(1, [&](const Runtime&) { inputs.require_finite(); });
  });
}

}  // namespace robustelm::bindings

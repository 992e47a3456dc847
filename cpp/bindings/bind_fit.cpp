#include "bindings/convert_head.hpp"
#include "bindings/convert_model.hpp"
#include "bindings/convert_options.hpp"
#include "bindings/plain_predictor.hpp"
#include "fit/memory.hpp"
#include "pilot/settings.hpp"

namespace robustelm::bindings {
namespace {

// A small fit keeps a copy of X, and takes its memory for granted.
constexpr Index kMostSmallValues = 1 << 16;
constexpr double kMostSmallBytes = 32 << 20;

struct Factorisation {
  LazyPosterior posterior;
  Precision precision;
};

// `fit.posterior` is empty if the residuals are those of rows that the fit had not seen.
py::dict judge(const Factorisation& fit, const Doubles& y, const Doubles& residuals,
               py::handle weights) {
  const auto targets = view_matrix(y), errors = view_matrix(residuals);
  Vector copies = to_weights(weights, targets.rows());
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

// A fit as Python's objects. python/robustelm/_core/_fit.pyi has their types.
struct FitResult {
  py::object network, chosen, coef, residuals, weights, objective, converged, interpolates,
      factorisation, outlier_share, penalties, trace, head, errors, rows, confusion, probabilities;
};

constexpr std::pair<const char*, py::object FitResult::*> kResultFields[] = {
    {"network", &FitResult::network},
    {"chosen", &FitResult::chosen},
    {"coef", &FitResult::coef},
    {"residuals", &FitResult::residuals},
    {"weights", &FitResult::weights},
    {"objective", &FitResult::objective},
    {"converged", &FitResult::converged},
    {"interpolates", &FitResult::interpolates},
    {"factorisation", &FitResult::factorisation},
    {"outlier_share", &FitResult::outlier_share},
    {"penalties", &FitResult::penalties},
    {"trace", &FitResult::trace},
    {"head", &FitResult::head},
    {"errors", &FitResult::errors},
    {"rows", &FitResult::rows},
    {"confusion", &FitResult::confusion},
    {"probabilities", &FitResult::probabilities},
};

FitResult to_result(Fit fit, Precision precision) {
  Conclusion& conclusion = fit.conclusion;
  const Index columns = fit.network.inputs();
  FitResult result;
  result.network = to_dict(std::move(fit.network));
  result.chosen = to_dict(fit.method);
  result.coef = to_array(std::move(fit.coef));
  result.residuals = to_array(std::move(fit.residuals));
  result.weights = to_array(std::move(fit.weights));
  result.objective = to_array(std::move(fit.objective));
  result.converged = py::bool_(fit.converged);
  result.interpolates = py::bool_(fit.interpolates);
  result.factorisation = py::cast(Factorisation{std::move(fit.posterior), precision});
  result.outlier_share = py::float_(conclusion.outlier_share);
  result.penalties = to_array(std::move(fit.penalties));
  result.trace = to_dict(fit.trace);
  result.head = result.errors = result.rows = result.confusion = result.probabilities = py::none();
  if (fit.head && !fit.head->adds_nothing()) result.head = to_dict(std::move(*fit.head));
  if (conclusion.errors) {
    result.chosen["family"] = conclusion.errors->family_name();
    result.errors = to_dict(std::move(*conclusion.errors));
    result.errors["columns"] = columns;
    result.rows = to_dict(std::move(conclusion.rows));
  }
  if (conclusion.confusion.size() > 0) {
    result.confusion = to_array(std::move(conclusion.confusion));
    result.probabilities = to_array(std::move(conclusion.probabilities));
  }
  return result;
}

Fit run_fit(const Data& data, const FitOptions& options, const py::dict& settings) {
  return without_gil(
      settings["threads"].cast<int>(),
      [&](const Runtime& runtime) { return fit(runtime, data, options); },
      shareable_flops(data.inputs, options));
}

FitResult fit_arrays(py::handle X, const Doubles& y, py::handle weights, const py::dict& settings) {
  Data data = to_data(X, y, weights);
  const FitOptions options = to_options(settings);
  require_match(options, data);
  if (!options.hidden) data.inputs.name = "H";
  return to_result(run_fit(data, options, settings), options.precision);
}

// A fit and its rows, which become Python's objects only if they are asked for.
struct SmallFit {
  Matrix X, y;
  Precision precision;
  bool flat;
  Fit fit;
};

// None unless X and y are small, finite arrays that need no conversion, and no setting is "auto".
py::object fit_if_small(const py::array& X, const py::array& y, const py::dict& settings) {
  const std::optional<Inputs> inputs = as_ready_inputs(X);
  if (!inputs || X.size() == 0 || X.size() > kMostSmallValues || y.size() == 0 ||
      (y.ndim() != 1 && y.ndim() != 2) || y.shape(0) != inputs->rows || y.dtype().kind() != 'f') {
    return py::none();
  }
  const FitOptions options = to_options(settings);
  const Method& method = options.method;
  if (has_automatic_settings(method) || method.robust_start) return py::none();
  const Index rows = inputs->rows, outputs = y.size() / rows;
  const MemoryNeed need = memory_need(rows, inputs->columns, outputs, options);
  if (need.fixed + rows * need.per_row > kMostSmallBytes) return py::none();

  SmallFit small{Matrix(rows, inputs->columns),
                 Eigen::Map<const Matrix>(Doubles(y).data(), rows, outputs),
                 options.precision,
                 y.ndim() == 1,
                 {}};
  for (Index i = 0; i < rows; ++i) inputs->copy(i, 0, inputs->columns, &small.X(i, 0));
  if ((small.X * 0).sum() + (small.y * 0).sum() != 0) return py::none();
  small.fit = run_fit({Inputs::view_of(small.X), small.y, Vector::Ones(rows)}, options, settings);
  const bool converged = small.fit.converged, interpolates = small.fit.interpolates;
  return py::make_tuple(std::move(small), converged, interpolates);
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
  py::class_<FitResult> result(module, "FitResult", py::module_local());
  for (const auto& [name, field] : kResultFields) result.def_readonly(name, field);
  py::class_<SmallFit>(module, "SmallFit", py::module_local())
      .def("rows",
           [](const SmallFit& self) {
             return py::make_tuple(to_array(self.X), to_array(self.y), self.flat);
           })
      .def("result", [](const SmallFit& self) { return to_result(self.fit, self.precision); })
      .def("coef",
           [](const SmallFit& self) {
             const Matrix slopes = self.fit.coef.leftCols(self.fit.coef.cols() - 1).transpose();
             return self.flat ? to_array(Vector(slopes.col(0))) : to_array(slopes);
           })
      .def("predictor", [](const SmallFit& self) {
        return PlainPredictor(self.fit.network, self.fit.coef, self.precision, self.flat);
      });
  module.def("fit", fit_arrays);
  module.def("fit_if_small", fit_if_small);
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

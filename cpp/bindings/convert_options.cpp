#include "bindings/convert_options.hpp"

#include "bindings/names.hpp"

namespace robustelm::bindings {
namespace {

// Null if the dictionary lacks the key, or has None for it.
py::handle find(const py::dict& settings, const char* key) {
  PyObject* value = PyDict_GetItemString(settings.ptr(), key);
  return value == Py_None ? nullptr : value;
}

// Sets `field` if the dictionary has the key. Python leaves out what is "auto".
template <class Value, class Field>
void read(const py::dict& settings, const char* key, Field& field) {
  if (const py::handle value = find(settings, key)) field = value.cast<Value>();
}

template <class Enum, std::size_t N>
void read(const py::dict& settings, const char* key, const std::array<const char*, N>& names,
          std::optional<Enum>& field) {
  if (const py::handle value = find(settings, key)) field = to_enum<Enum>(value, names);
}

Hidden to_hidden(const py::dict& settings) {
  Hidden hidden;
  if (const py::handle widths = find(settings, "widths")) {
    for (const py::handle width : widths) {
      hidden.widths.push_back(width.cast<Index>());
      require(hidden.widths.back() > 0, "widths must be positive");
    }
  }
  read(settings, "activation", kActivations, hidden.activation);
  read(settings, "init", kInits, hidden.init);
  read(settings, "scaling", kScalings, hidden.scaling);
  read<double>(settings, "scale", hidden.scale);
  read<bool>(settings, "direct", hidden.direct);
  read<Index>(settings, "cells", hidden.cells);
  return hidden;
}

}  // namespace

Method to_method(py::handle object) {
  const auto settings = object.cast<py::dict>();
  Method method;
  method.algorithm = to_enum<Algorithm>(settings["name"], kAlgorithms);
  read<double>(settings, "C", method.C);
  read<double>(settings, "sigma", method.sigma);
  read<double>(settings, "keep", method.keep);
  read<bool>(settings, "accelerate", method.accelerate);
  read<std::string>(settings, "loss", method.loss);
  read<Index>(settings, "max_iter", method.max_iter);
  read<double>(settings, "tol", method.tol);
  std::string start, penalty;
  read<std::string>(settings, "start", start);
  read<std::string>(settings, "penalty", penalty);
  method.robust_start = start == "robust";
  method.l1_penalty = penalty == "l1";
  return method;
}

FitOptions to_options(const py::dict& settings) {
  FitOptions options;
  if (const py::handle hidden = find(settings, "hidden"))
    options.hidden = to_hidden(hidden.cast<py::dict>());
  const py::dict method = settings["method"];
  options.method = to_method(method);
  options.intercept = settings["intercept"].cast<bool>();
  options.precision = to_precision(settings["dtype"]);
  options.seed = settings["seed"].cast<std::uint64_t>();
  if (options.method.algorithm != Algorithm::automatic) return options;

  read<double>(method, "effort", options.effort);
  std::string name;
  read<std::string>(method, "family", name);
  options.family = family_named(name);
  if (const py::handle levels = find(settings, "levels")) {
    for (const py::handle count : levels) options.levels.push_back(count.cast<Index>());
  }
  if (const py::handle given = find(settings, "folds")) {
    const auto folds = given.cast<py::array_t<std::uint8_t, kPlainArray>>();
    options.folds.assign(folds.data(), folds.data() + folds.size());
  }
  if (const py::handle verified = find(settings, "verified"))
    options.verified = to_vector(verified);
  read<Index>(settings, "classes", options.classes);
  read<bool>(settings, "blocked", options.blocked);
  read<bool>(settings, "separate", options.separate);
  read<double>(method, "errors", options.error_share);
  // Borrowed: the caller's settings keep it alive, and a copy needs no GIL.
  if (const py::handle progress = find(settings, "progress")) {
    options.progress = [progress](double share) { with_gil([&] { progress(share); }); };
  }
  return options;
}

py::dict to_dict(const Method& method) {
  py::dict fields;
  if (method.C) fields["C"] = *method.C;
  if (method.sigma) fields["sigma"] = *method.sigma;
  if (method.keep) fields["keep"] = *method.keep;
  return fields;
}

void require_match(const FitOptions& options, const Data& data) {
  if (options.classes != 0) require_codes(data.targets, options.classes);
  const auto& [folds, levels] = std::tie(options.folds, options.levels);
  require((folds.empty() || static_cast<Index>(folds.size()) == data.inputs.rows) &&
              std::all_of(folds.begin(), folds.end(), [](auto fold) { return fold < kFolds; }) &&
              static_cast<Index>(levels.size()) <= data.inputs.columns &&
              std::all_of(levels.begin(), levels.end(), [](Index count) { return count >= 0; }),
          "the folds and levels don't match X");
  require(options.verified.size() == 0 || options.verified.size() == data.inputs.rows,
          "the verified rows don't match X");
}

double shareable_flops(const Inputs& inputs, const FitOptions& options) {
  double width = inputs.columns;
  if (options.hidden) {
    if (options.hidden->widths.empty()) width += kDefaultWidth;
    for (const Index nodes : options.hidden->widths) width += nodes;
  }
  const double rows = inputs.rows;
  if (options.method.algorithm == Algorithm::automatic) return rows * width * (width + 30);
  // Few rows are solved in the dual form, and about half of a small fit is serial.
  return rows * width * (std::min(rows, width) + 30) / 2;
}

}  // namespace robustelm::bindings

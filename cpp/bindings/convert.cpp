#include "bindings/convert.hpp"

#include <array>

namespace robustelm::bindings {
namespace {

// In the order of their enumerations.
constexpr std::array kActivations{"sigmoid", "tanh", "relu", "leaky_relu"};
constexpr std::array kInits{"uniform", "normal"};
constexpr std::array kScalings{"none", "standard", "minmax", "robust"};
constexpr std::array kAlgorithms{"Ridge", "RESELM", "SuBER", "IRLS",
                                 "WELM",  "IRWELM", "ORELM", "Auto"};

constexpr std::pair<const char*, double SimpleErrors::*> kNoiseNumbers[] = {
    {"tail", &SimpleErrors::tail},
    {"share", &SimpleErrors::share},
    {"span", &SimpleErrors::span},
    {"upward", &SimpleErrors::upward},
    {"low", &SimpleErrors::low},
    {"high", &SimpleErrors::high},
    {"deviation", &SimpleErrors::deviation}};

template <class Enum, std::size_t N>
Enum to_enum(py::handle name, const std::array<const char*, N>& names) {
  const auto text = name.cast<std::string>();
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) throw std::invalid_argument("unknown name: " + text);
  return static_cast<Enum>(found - names.begin());
}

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

std::optional<Precision> precision_of(const py::dtype& type) {
  const bool native = type.byteorder() == '=' || type.byteorder() == (PY_LITTLE_ENDIAN ? '<' : '>');
  if (!native || (type.char_() != 'f' && type.char_() != 'd')) return {};
  return type.char_() == 'f' ? Precision::float32 : Precision::float64;
}

Inputs to_dense_inputs(const py::array& array, Precision precision) {
  const Index size = precision == Precision::float32 ? sizeof(float) : sizeof(double);
  // NumPy may give a lone column any stride.
  const Index column_stride = array.shape(1) == 1 ? 1 : array.strides(1) / size;
  return {array.data(), precision, array.shape(0), array.shape(1), array.strides(0) / size,
          column_stride};
}

py::array borrow_array(py::handle object, int dimensions) {
  require(py::isinstance<py::array>(object), "expected an array");
  auto array = py::reinterpret_borrow<py::array>(object);
  require(array.ndim() == dimensions, "an array has the wrong number of dimensions");
  return array;
}

const std::int64_t* view_indices(py::handle object, Index count) {
  require(py::isinstance<py::array_t<std::int64_t, py::array::c_style>>(object), "expected int64");
  const py::array array = borrow_array(object, 1);
  require(array.size() == count, "a sparse matrix's arrays don't match");
  return static_cast<const std::int64_t*>(array.data());
}

Inputs to_sparse_inputs(const py::tuple& parts) {
  const py::array values = borrow_array(parts[0], 1);
  Inputs inputs{values.data(), to_precision(values.dtype()),
                static_cast<Index>(py::len(parts[1])) - 1, parts[3].cast<Index>()};
  inputs.row_starts = view_indices(parts[1], inputs.rows + 1);
  inputs.column_ids = view_indices(parts[2], values.size());
  const std::int64_t *starts = inputs.row_starts, *ids = inputs.column_ids;
  const auto is_column = [&](std::int64_t id) { return id >= 0 && id < inputs.columns; };
  require((values.flags() & py::array::c_style) && inputs.rows >= 0 && starts[0] >= 0 &&
              starts[inputs.rows] <= values.size() &&
              std::is_sorted(starts, starts + inputs.rows + 1) &&
              std::all_of(ids + starts[0], ids + starts[inputs.rows], is_column),
          "X is a sparse matrix whose indices are out of range");
  return inputs;
}

template <class Owner>
py::array hand_over(Owner values, py::array::ShapeContainer shape) {
  auto owner = std::make_unique<Owner>(std::move(values));
  const py::capsule base(owner.get(), [](void* pointer) { delete static_cast<Owner*>(pointer); });
  return py::array_t<double>(std::move(shape), owner.release()->data(), base);
}

}  // namespace

void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

void require_codes(const Eigen::Ref<const Matrix>& codes, Index classes) {
  require(
      classes >= 2 && codes.cols() == 1 && (codes.array() >= 0 && codes.array() < classes).all(),
      "the labels' codes are out of range");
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

Precision to_precision(py::handle dtype) {
  const std::optional<Precision> precision = precision_of(dtype.cast<py::dtype>());
  require(precision.has_value(), "expected float32 or float64");
  return *precision;
}

Inputs to_inputs(py::handle X) {
  if (py::isinstance<py::tuple>(X)) return to_sparse_inputs(py::reinterpret_borrow<py::tuple>(X));
  const py::array array = borrow_array(X, 2);
  return to_dense_inputs(array, to_precision(array.dtype()));
}

std::optional<Inputs> as_ready_inputs(const py::array& X) {
  const std::optional<Precision> precision = precision_of(X.dtype());
  if (!precision || X.ndim() != 2 || !(X.flags() & kAligned)) return {};
  return to_dense_inputs(X, *precision);
}

Eigen::Map<const Matrix> view_matrix(const Doubles& array) {
  require(array.ndim() == 2, "expected a matrix");
  return {array.data(), array.shape(0), array.shape(1)};
}

Matrix to_matrix(py::handle array) { return view_matrix(array.cast<Doubles>()); }

Vector to_vector(py::handle object) {
  const auto array = object.cast<Doubles>();
  return Eigen::Map<const Vector>(array.data(), array.size());
}

Vector to_weights(py::handle weights, Index rows) {
  return weights.is_none() ? Vector::Ones(rows) : to_vector(weights);
}

Data to_data(py::handle X, const Doubles& y, py::handle weights) {
  Data data{to_inputs(X), view_matrix(y), {}};
  const Index rows = data.inputs.rows;
  data.weights = to_weights(weights, rows);
  require(rows > 0 && data.inputs.columns > 0 && y.size() > 0 && data.targets.rows() == rows &&
              data.weights.size() == rows && (data.weights.array() > 0).all(),
          "X, y and the weights don't match");
  return data;
}

Network to_network(py::handle object) {
  Network network;
  network.scaling = {to_vector(object.attr("offset")), to_vector(object.attr("factor")),
                     to_vector(object.attr("low")), to_vector(object.attr("high"))};
  network.activation = to_enum<Activation>(object.attr("activation"), kActivations);
  network.direct = object.attr("direct").cast<bool>();
  const Scaling& scaling = network.scaling;
  Index incoming = network.inputs();
  require(scaling.factor.size() == incoming && scaling.low.size() == incoming &&
              scaling.high.size() == incoming,
          "the scaling's shapes don't match");
  const py::tuple weights = object.attr("weights"), biases = object.attr("biases");
  for (std::size_t depth = 0; depth < weights.size(); ++depth) {
    Layer layer{to_matrix(weights[depth]), to_vector(biases[depth])};
    require(layer.weights.rows() == incoming && layer.weights.cols() == layer.bias.size(),
            "the layers' shapes don't match");
    incoming = layer.bias.size();
    network.layers.push_back(std::move(layer));
  }
  return network;
}

Posterior to_posterior(py::handle object) {
  Posterior posterior{{to_vector(object.attr("mean")), object.attr("base").cast<double>()},
                      object.attr("isotropic").cast<double>(),
                      to_matrix(object.attr("basis"))};
  require(posterior.basis.rows() == posterior.centre.mean.size(), "the basis has the wrong shape");
  return posterior;
}

SimpleErrors to_noise(py::handle object) {
  SimpleErrors noise;
  for (const auto& [name, field] : kNoiseNumbers) noise.*field = object.attr(name).cast<double>();
  noise.scales = to_vector(object.attr("scales"));
  noise.quantiles = to_matrix(object.attr("quantiles"));
  require(noise.scales.size() > 0, "the noise has no scale");
  return noise;
}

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

py::array to_array(Matrix matrix) {
  const Index rows = matrix.rows(), columns = matrix.cols();
  return hand_over(std::move(matrix), {rows, columns});
}

py::array to_array(Vector vector) {
  const Index size = vector.size();
  return hand_over(std::move(vector), {size});
}

py::dict to_dict(Network network) {
  py::list weights, biases;
  for (Layer& layer : network.layers) {
    weights.append(to_array(std::move(layer.weights)));
    biases.append(to_array(std::move(layer.bias)));
  }
  py::dict fields;
  fields["offset"] = to_array(std::move(network.scaling.offset));
  fields["factor"] = to_array(std::move(network.scaling.factor));
  fields["low"] = to_array(std::move(network.scaling.low));
  fields["high"] = to_array(std::move(network.scaling.high));
  fields["weights"] = py::tuple(weights);
  fields["biases"] = py::tuple(biases);
  fields["activation"] = kActivations[static_cast<std::size_t>(network.activation)];
  fields["direct"] = network.direct;
  return fields;
}

py::dict to_dict(Posterior posterior) {
  py::dict fields;
  fields["mean"] = to_array(std::move(posterior.centre.mean));
  fields["base"] = posterior.centre.reciprocal_weight;
  fields["isotropic"] = posterior.isotropic;
  fields["basis"] = to_array(std::move(posterior.basis));
  return fields;
}

py::dict to_dict(SimpleErrors noise) {
  py::dict fields;
  for (const auto& [name, field] : kNoiseNumbers) fields[name] = noise.*field;
  fields["scales"] = to_array(std::move(noise.scales));
  fields["quantiles"] = to_array(std::move(noise.quantiles));
  return fields;
}

py::dict to_dict(JudgedResiduals verdict) {
  py::dict fields;
  fields["noise"] = to_dict(std::move(verdict.noise));
  fields["beliefs"] = to_array(std::move(verdict.beliefs));
  return fields;
}

py::dict to_dict(const Method& method) {
  py::dict fields;
  if (method.C) fields["C"] = *method.C;
  if (method.sigma) fields["sigma"] = *method.sigma;
  if (method.keep) fields["keep"] = *method.keep;
  return fields;
}

py::dict to_dict(const Trace& trace) {
  py::dict steps;
  for (const auto& [step, seconds] : trace.steps) steps[step] = seconds;
  return steps;
}

}  // namespace robustelm::bindings

#include "bindings/convert.hpp"

namespace robustelm::bindings {
namespace {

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

py::array to_array(Matrix matrix) {
  const Index rows = matrix.rows(), columns = matrix.cols();
  return hand_over(std::move(matrix), {rows, columns});
}

py::array to_array(Vector vector) {
  const Index size = vector.size();
  return hand_over(std::move(vector), {size});
}

}  // namespace robustelm::bindings

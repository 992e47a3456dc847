#include <cmath>
#include <cstring>

#include "bindings/convert.hpp"
#include "passes/region.hpp"

namespace robustelm::bindings {
namespace {

py::tuple region_of_rows(const Doubles& array, const py::list& flags, py::handle evidence) {
  const auto values = view_matrix(array);
  const Vector scores = to_vector(evidence);
  std::vector<bool> codes;
  for (const py::handle flag : flags) codes.push_back(flag.cast<bool>());
  require(values.rows() == scores.size() && values.cols() == static_cast<Index>(codes.size()),
          "the values, their kinds and the scores don't match");
  const Region region =
      without_gil(1, [&](const Runtime&) { return find_region(values, codes, scores); });
  py::list conditions;
  for (const auto& [column, low, high] : region.conditions) {
    conditions.append(py::make_tuple(column, low, high));
  }
  return py::make_tuple(conditions, region.evidence);
}

// Appends the values as float64, unless they aren't `count` of type T, each smaller than `limit`.
template <class T>
bool read_values(py::handle object, Index count, double limit, std::vector<double>& out) {
  if (!py::isinstance<py::array_t<T>>(object)) return false;
  const auto array = py::reinterpret_borrow<py::array>(object);
  if (array.size() != count || array.ndim() < 1 || array.ndim() > 2 || array.shape(0) != 1) {
    return false;
  }
  const Index stride = array.strides(array.ndim() - 1);
  for (Index j = 0; j < count; ++j) {
    T value;
    std::memcpy(&value, static_cast<const char*>(array.data()) + j * stride, sizeof(T));
    if (!(std::abs(value) < limit)) return false;
    out.push_back(value);
  }
  return true;
}

// Empty unless the row is harmless. Checking one in Python takes longer than learning from it.
py::bytes plain_row(py::array X, py::handle y, Index columns, Index outputs, bool single,
                    double limit) {
  std::vector<double> row;
  row.reserve(columns + outputs);
  const auto read_inputs = single ? read_values<float> : read_values<double>;
  if (X.ndim() != 2 || !read_inputs(X, columns, limit, row) ||
      !read_values<double>(y, outputs, limit, row)) {
    return {};
  }
  return py::bytes(reinterpret_cast<const char*>(row.data()), row.size() * sizeof(double));
}

}  // namespace

void bind_streams(py::module_& module) {
  module.def("find_region", region_of_rows);
  module.def("plain_row", plain_row);
}

}  // namespace robustelm::bindings

// Between NumPy's arrays and the core's types. Python has checked the values and worded the
// errors; the checks here only keep memory safe.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "bindings/gil.hpp"
#include "fit/fit.hpp"

namespace robustelm::bindings {

// Arrays that were unpickled in place, as Dask's are, can be misaligned; those are copied.
inline constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;
inline constexpr int kPlainArray = py::array::c_style | py::array::forcecast | kAligned;
using Doubles = py::array_t<double, kPlainArray>;

void require(bool condition, const char* message);

// Views, valid while the argument lives. X is an array, or a sparse matrix as the tuple
// (values, row starts, column ids, columns).
Inputs to_inputs(py::handle X);
// Empty unless the array is an aligned matrix of native float32 or float64.
std::optional<Inputs> as_ready_inputs(const py::array& X);
Eigen::Map<const Matrix> view_matrix(const Doubles& array);
Data to_data(py::handle X, const Doubles& y, py::handle weights);

Matrix to_matrix(py::handle array);
Vector to_vector(py::handle array);
// None is a weight of 1 for each row.
Vector to_weights(py::handle weights, Index rows);
Precision to_precision(py::handle dtype);

// The array takes over the memory.
py::array to_array(Matrix matrix);
py::array to_array(Vector vector);

// Raises unless they are one column of codes of so many classes.
void require_codes(const Eigen::Ref<const Matrix>& codes, Index classes);
}  // namespace robustelm::bindings

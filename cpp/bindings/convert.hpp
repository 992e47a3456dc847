// Between Python's objects and the core's types. Python has checked the values and worded the
// errors; the checks here only keep memory safe.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "bindings/gil.hpp"
#include "fit/fit.hpp"
#include "simple_errors/simple_fit.hpp"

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
Network to_network(py::handle network);
Posterior to_posterior(py::handle posterior);
SimpleErrors to_noise(py::handle noise);
Method to_method(py::handle settings);
FitOptions to_options(const py::dict& settings);

// The array takes over the memory.
py::array to_array(Matrix matrix);
py::array to_array(Vector vector);

// Keyword arguments for the Python class of the same name.
py::dict to_dict(Network network);
py::dict to_dict(Posterior posterior);
py::dict to_dict(SimpleErrors noise);
py::dict to_dict(JudgedResiduals verdict);
py::dict to_dict(const Method& method);
py::dict to_dict(const Trace& trace);

// Raises unless they are one column of codes of so many classes.
void require_codes(const Eigen::Ref<const Matrix>& codes, Index classes);
// Raises unless the options' folds and levels are those of these rows.
void require_match(const FitOptions& options, const Data& data);

// Roughly the work that threads can share in one solve of the fit that `options` ask for.
double shareable_flops(const Inputs& inputs, const FitOptions& options);

}  // namespace robustelm::bindings

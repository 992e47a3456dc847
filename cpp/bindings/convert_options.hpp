// A fit's settings, to and from Python's dictionaries.
#pragma once

#include "bindings/convert.hpp"

namespace robustelm::bindings {

Method to_method(py::handle settings);
FitOptions to_options(const py::dict& settings);
// The settings that a fit may have chosen.
py::dict to_dict(const Method& method);

// Raises unless the options' folds and levels are those of these rows.
void require_match(const FitOptions& options, const Data& data);

// Roughly the work that threads can share in one solve of the fit that `options` ask for.
double shareable_flops(const Inputs& inputs, const FitOptions& options);

}  // namespace robustelm::bindings

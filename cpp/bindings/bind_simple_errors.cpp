#include "bindings/convert_model.hpp"

namespace robustelm::bindings {
namespace {

py::array spreads_of_rows(py::handle noise, py::handle levels, py::handle leverages) {
  const Vector places = to_vector(levels), variances = to_vector(leverages);
  require(places.size() == variances.size(), "the predictions and leverages don't match");
  return to_array(to_noise(noise).spreads(places, variances));
}

py::array outlier_probabilities(py::handle noise, py::handle values, py::handle levels,
                                py::handle leverages) {
  const Residuals residuals{to_matrix(values), to_vector(levels), to_vector(leverages)};
  const Index rows = residuals.values.rows();
  require(residuals.levels.size() == rows && residuals.leverages.size() == rows,
          "the residuals, predictions and leverages don't match");
  return to_array(to_noise(noise).outlier_probabilities(residuals));
}

}  // namespace

void bind_simple_errors(py::module_& module) {
  module.def("spreads", spreads_of_rows);
  module.def("outlier_probabilities", outlier_probabilities);
}

}  // namespace robustelm::bindings

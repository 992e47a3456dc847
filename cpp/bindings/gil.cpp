#include "bindings/gil.hpp"

namespace robustelm::bindings {

void check_signals() {
  const py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace robustelm::bindings

// The extension module, compiled once for each instruction set. Its types are module-local, so
// that several variants can live in one process.
#include "bindings/convert.hpp"
#include "runtime/threads.hpp"

namespace robustelm::bindings {

void bind_fit(py::module_& module);
void bind_noise(py::module_& module);
void bind_passes(py::module_& module);
void bind_predict(py::module_& module);
void bind_search(py::module_& module);

}  // namespace robustelm::bindings

PYBIND11_MODULE(ROBUSTELM_MODULE, module) {
  using namespace robustelm;
  guard_fork();
  module.attr("version") = ROBUSTELM_VERSION;
  module.attr("isa") = ROBUSTELM_ISA;
  module.attr("compiler") = ROBUSTELM_COMPILER;
  module.attr("eigen") = std::to_string(EIGEN_WORLD_VERSION) + "." +
                         std::to_string(EIGEN_MAJOR_VERSION) + "." +
                         std::to_string(EIGEN_MINOR_VERSION);
  module.attr("openmp") = has_openmp();
  module.def("available_threads", available_threads);
  bindings::bind_fit(module);
  bindings::bind_noise(module);
  bindings::bind_passes(module);
  bindings::bind_predict(module);
  bindings::bind_search(module);
}

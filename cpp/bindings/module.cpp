// The extension module, which is linked once with each instruction set's kernels. Its types are
// module-local, so that several variants can live in one process.
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "bindings/gil.hpp"
#include "runtime/team.hpp"
#include "runtime/threads.hpp"

namespace robustelm::bindings {

// CMakeLists.txt lists a BINDER(bind_x) for each bind_x.cpp in this folder.
#define BINDER(name) void name(py::module_& module);
#include "binders.inc"
#undef BINDER

}  // namespace robustelm::bindings

extern const char kInstructionSet[];  // in variant.cpp

PYBIND11_MODULE(_core, module) {
  using namespace robustelm;
  guard_fork();
  // pybind11 looks NumPy up on first use, under a lock that a fork could leave held for ever.
  pybind11::dtype::of<double>();
  module.attr("version") = ROBUSTELM_VERSION;
  module.attr("isa") = std::string(kInstructionSet);
  module.attr("compiler") = ROBUSTELM_COMPILER;
#ifdef EIGEN_VERSION_STRING  // from Eigen 5 on, whose first number stays 3
  module.attr("eigen") = EIGEN_VERSION_STRING;
#else
  module.attr("eigen") = std::to_string(EIGEN_WORLD_VERSION) + "." +
                         std::to_string(EIGEN_MAJOR_VERSION) + "." +
                         std::to_string(EIGEN_MINOR_VERSION);
#endif
  module.attr("openmp") = has_openmp();
  module.def("available_threads", available_threads);
  module.def("loop_seconds", loop_seconds);
#define BINDER(name) bindings::name(module);
#include "binders.inc"
#undef BINDER
}

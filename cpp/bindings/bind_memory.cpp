#include "auto/options.hpp"
#include "bindings/convert_options.hpp"
#include "fit/memory.hpp"

namespace robustelm::bindings {

void bind_memory(py::module_& module) {
  module.def("memory_need", [](const py::dict& settings, Index rows, Index columns, Index outputs,
                               bool sparse) {
    const MemoryNeed need = memory_need(rows, columns, outputs, to_options(settings), sparse);
    return py::make_tuple(py::int_(py::float_(need.features)), need.per_row, need.fixed, need.sums,
                          need.pass);
  });
  module.def("has_cells", [](const py::dict& settings, Index outputs) {
    const FitOptions options = to_options(settings);
    return has_cells(options, traits_of(options, outputs));
  });
}

}  // namespace robustelm::bindings

// Auto's cells, links and error models, to and from the dictionaries that Python saves.
#pragma once

#include "bindings/convert.hpp"

namespace robustelm::bindings {

// Each raises ValueError for parts that don't fit together; the evaluators check the rest.
CellLayer to_cells(py::handle state);
Head to_head(py::handle state);
AutoErrors to_errors(py::handle state);

py::dict to_dict(CellLayer cells);
py::dict to_dict(Head head);
py::list to_list(const std::vector<ErrorsPointer>& models);
py::dict to_dict(const State& state);
py::dict to_dict(AutoErrors errors);
py::dict to_dict(Verdicts rows);
py::tuple to_tuple(Doubts found);

}  // namespace robustelm::bindings

#include "bindings/convert_head.hpp"

namespace robustelm::bindings {
namespace {

template <class T>
std::vector<T> to_values(py::handle object) {
  const auto array = object.cast<py::array_t<T, kPlainArray>>();
  return {array.data(), array.data() + array.size()};
}

}  // namespace

CellLayer to_cells(py::handle state) {
  const auto inputs = state["inputs"].cast<py::array>(), values = state["values"].cast<py::array>();
  require(inputs.ndim() == 2 && values.ndim() == 3, "its cell layer has the wrong shape");
  CellLayer cells{inputs.shape(1),          values.shape(1),
                  to_values<Index>(inputs), to_values<double>(state["thresholds"]),
                  to_values<float>(values), {}};
  for (const py::handle table : state["levels"]) {
    cells.levels.push_back({table["column"].cast<Index>(), to_matrix(table["values"])});
  }
  return cells;
}

py::dict to_dict(CellLayer cells) {
  py::dict state;
  const Index blocks = cells.blocks();
  state["inputs"] = py::array_t<Index>({blocks, cells.depth}, cells.inputs.data());
  state["thresholds"] = py::array_t<double>({blocks, cells.depth}, cells.thresholds.data());
  state["values"] = py::array_t<float>({blocks, cells.outputs, cells.cells()}, cells.values.data());
  py::list levels;
  for (LevelTable& table : cells.levels) {
    levels.append(py::dict(py::arg("column") = table.column,
                           py::arg("values") = to_array(std::move(table.values))));
  }
  state["levels"] = levels;
  return state;
}

Head to_head(py::handle state) {
  Head head{to_cells(state["cells"]), to_matrix(state["guide"]), to_vector(state["units"]), {}};
  const Matrix links = to_matrix(state["links"]);
  require(links.cols() == 4, "its links have the wrong shape");
  for (const auto link : links.rowwise()) {
    require((link[0] == 1 || link[0] == 2 || link[0] == 4) && link[1] > 0 && link[2] <= link[3],
            "its links are out of range");
    head.links.push_back({static_cast<int>(link[0]), link[1], link[2], link[3]});
  }
  return head;
}

py::dict to_dict(Head head) {
  Matrix links(static_cast<Index>(head.links.size()), 4);
  for (Index k = 0; k < links.rows(); ++k) {
    links.row(k) << head.links[k].power, head.links[k].unit, head.links[k].low, head.links[k].high;
  }
  py::dict state;
  state["cells"] = to_dict(std::move(head.cells));
  state["guide"] = to_array(std::move(head.guide));
  state["units"] = to_array(std::move(head.units));
  state["links"] = to_array(std::move(links));
  return state;
}

AutoErrors to_errors(py::handle state) {
  AutoErrors errors{{}, to_cells(state["spread"])};
  for (const py::handle output : state["outputs"]) {
    State fields;
    for (const auto& [name, values] : output.cast<py::dict>()) {
      fields.put(name.cast<std::string>(), to_vector(values));
    }
    errors.outputs.push_back(load_errors(fields));
  }
  return errors;
}

py::dict to_dict(const State& state) {
  py::dict fields;
  for (const auto& [name, values] : state.arrays) fields[name.c_str()] = to_array(Vector(values));
  return fields;
}

py::list to_list(const std::vector<ErrorsPointer>& models) {
  py::list outputs;
  for (const ErrorsPointer& model : models) outputs.append(to_dict(model->state()));
  return outputs;
}

py::dict to_dict(AutoErrors errors) {
  return py::dict(py::arg("outputs") = to_list(errors.outputs),
                  py::arg("spread") = to_dict(std::move(errors.spread)));
}

py::tuple to_tuple(Doubts found) {
  const py::array_t<std::uint8_t> causes(found.causes.size(), found.causes.data());
  return py::make_tuple(to_array(std::move(found.doubts)), causes);
}

py::dict to_dict(Verdicts rows) {
  py::dict fields;
  fields["means"] = to_array(std::move(rows.means));
  fields["widenings"] = to_array(std::move(rows.widenings));
  const py::tuple doubts = to_tuple(std::move(rows.doubts));
  fields["doubts"] = doubts[0], fields["causes"] = doubts[1];
  return fields;
}

}  // namespace robustelm::bindings

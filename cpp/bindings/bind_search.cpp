#include "bindings/convert.hpp"
#include "search/search.hpp"

namespace robustelm::bindings {
namespace {

std::vector<Index> to_rows(py::handle object, Index count) {
  const auto array = object.cast<py::array_t<Index, kPlainArray>>();
  std::vector<Index> rows(array.data(), array.data() + array.size());
  require(!rows.empty() && std::all_of(rows.begin(), rows.end(),
                                       [&](Index row) { return row >= 0 && row < count; }),
          "a fold is empty or out of range");
  return rows;
}

py::tuple search_arrays(const py::tuple& arrays, const py::tuple& validation_arrays,
                        const py::dict& settings, const py::list& methods, const py::list& splits,
                        bool robust, const py::object& advance) {
  const auto y = arrays[1].cast<Doubles>();
  const Data data = to_data(arrays[0], y, arrays[2]);
  Doubles validation_y;
  std::optional<Data> validation;
  if (!validation_arrays.empty()) {
    validation_y = validation_arrays[1].cast<Doubles>();
    validation.emplace(to_data(validation_arrays[0], validation_y, validation_arrays[2]));
    validation->inputs.name = "the validation X";
  }
  const Data& judged = validation ? *validation : data;
  const FitOptions options = to_options(settings);
  require(options.hidden && !methods.empty() && !splits.empty() &&
              judged.inputs.columns == data.inputs.columns &&
              judged.targets.cols() == data.targets.cols(),
          "the search's arguments don't match");

  std::vector<Method> grid;
  for (const py::handle method : methods) grid.push_back(to_method(method));
  std::vector<Fold> folds;
  for (const py::handle split : splits) {
    folds.push_back({to_rows(split[py::int_(0)], data.inputs.rows),
                     to_rows(split[py::int_(1)], judged.inputs.rows)});
  }
  const auto progress = [&, shown = !advance.is_none()] {
    if (shown) with_gil([&] { advance(); });
  };
  GridScores result = without_gil(settings["threads"].cast<int>(), [&](const Runtime& runtime) {
    return search(runtime, data, validation, options, grid, folds,
                  robust ? Scoring::robust : Scoring::rmse, progress);
  });
  return py::make_tuple(to_array(std::move(result.scores)), result.unconverged);
}

}  // namespace

void bind_search(py::module_& module) { module.def("search", search_arrays); }

}  // namespace robustelm::bindings

#include "bindings/convert_options.hpp"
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

// `kept` holds the targets that the result views.
EncodedFolds to_encoded_folds(const py::tuple& parts, std::vector<Doubles>& kept) {
  const auto to_kept_data = [&](const py::tuple& arrays) {
    kept.push_back(arrays[1].cast<Doubles>());
    return to_data(arrays[0], kept.back(), arrays[2]);
  };
  EncodedFolds encoded{to_kept_data(parts[0]), {}, {}, {}};
  if (!parts[1].is_none()) {
    encoded.validation.emplace(to_kept_data(parts[1]));
    encoded.validation->inputs.name = "the validation X";
  }
  const Data &data = encoded.data, &scored = encoded.validation ? *encoded.validation : data;
  for (const py::handle split : parts[2]) {
    encoded.folds.push_back({to_rows(split[py::int_(0)], data.inputs.rows),
                             to_rows(split[py::int_(1)], scored.inputs.rows)});
  }
  if (!parts[3].is_none()) {
    const auto mask = parts[3].cast<Doubles>();
    require(mask.size() == scored.inputs.rows, "verified doesn't match the rows");
    encoded.verified = Eigen::Map<const Vector>(mask.data(), mask.size());
  }
  require(!encoded.folds.empty() && scored.inputs.columns == data.inputs.columns &&
              scored.targets.cols() == data.targets.cols(),
          "the search's rows don't match");
  return encoded;
}

py::tuple search_arrays(const py::list& arrays, const py::dict& settings, const py::list& methods,
                        bool robust, const py::object& advance) {
  const FitOptions options = to_options(settings);
  require(options.hidden && !methods.empty() && !arrays.empty(), "there is nothing to search");
  std::vector<Doubles> kept;
  std::vector<EncodedFolds> encodings;
  for (const py::handle parts : arrays) {
    encodings.push_back(to_encoded_folds(parts.cast<py::tuple>(), kept));
  }
  std::vector<Method> grid;
  for (const py::handle method : methods) grid.push_back(to_method(method));
  const auto progress = [&, shown = !advance.is_none()] {
    if (shown) with_gil([&] { advance(); });
  };
  GridScores result = without_gil(settings["threads"].cast<int>(), [&](const Runtime& runtime) {
    return search(runtime, encodings, options, grid, robust ? Scoring::robust : Scoring::rmse,
                  progress);
  });
  return py::make_tuple(to_array(std::move(result.scores)), result.unconverged);
}

}  // namespace

void bind_search(py::module_& module) { module.def("search", search_arrays); }

}  // namespace robustelm::bindings

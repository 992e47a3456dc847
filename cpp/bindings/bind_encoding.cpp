#include "bindings/encoding_rows.hpp"
#include "data/folds.hpp"
#include "encoding/terms.hpp"

namespace robustelm::bindings {
namespace {

using LevelCodes = py::array_t<std::int64_t, kPlainArray>;

Eigen::Map<const Vector> view_values(const Doubles& array) { return {array.data(), array.size()}; }

py::array encode(py::handle X, const LevelCodes& sources, const SmallCodes& steps,
                 const Doubles& parameters, const Doubles& fills, const Doubles& table,
                 int threads) {
  const Inputs raw = to_inputs(X);
  const Index width = sources.size();
  require(!raw.row_starts && steps.size() == width && parameters.size() == width &&
              fills.size() == width && all_within(sources, 0, raw.columns - 1),
          "X and the encoding don't match");
  std::vector<EncodingTerm> terms(width);
  for (Index k = 0; k < width; ++k) {
    terms[k] = {sources.data()[k], EncodingStep{steps.data()[k]}, parameters.data()[k],
                fills.data()[k]};
  }
  py::array_t<double> encoded({raw.rows, width});
  const auto work = [&, out = encoded.mutable_data(), values = view_values(table)](
                        const Runtime& runtime) { encode_rows(runtime, raw, terms, values, out); };
  without_gil_if_long(threads, work, 30.0 * encoded.size());
  return encoded;
}

py::array fingerprints(py::handle X, std::uint64_t salt, int threads) {
  const Inputs inputs = to_inputs(X);
  const auto keys = without_gil(
      threads, [&](const Runtime& runtime) { return row_fingerprints(runtime, inputs, salt); },
      30.0 * inputs.rows * inputs.columns);
  return py::array_t<std::uint64_t>(inputs.rows, keys.data());
}

py::tuple folds_of_rows(py::handle X, py::handle y, const Doubles& weights, int threads) {
  const Inputs inputs = to_inputs(X), targets = to_inputs(y);
  require(targets.rows == inputs.rows && weights.size() == inputs.rows,
          "X, y and the weights don't match");
  RowFolds dealt = without_gil(
      threads,
      [&, row_weights = view_values(weights)](const Runtime& runtime) {
        return deal_folds(runtime, inputs, targets, row_weights);
      },
      30.0 * inputs.rows * inputs.columns);
  return py::make_tuple(SmallCodes(inputs.rows, dealt.folds.data()),
                        to_array(std::move(dealt.weights)), dealt.separate);
}

}  // namespace

void bind_encoding(py::module_& module) {
  module.attr("encoding_folds") = kFolds;
  module.def("encode", encode);
  module.def("fingerprints", fingerprints);
  module.def("deal_folds", folds_of_rows);
}

}  // namespace robustelm::bindings

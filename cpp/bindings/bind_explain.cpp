#include "bindings/convert_head.hpp"
#include "bindings/convert_model.hpp"
#include "explain/game.hpp"

namespace robustelm::bindings {
namespace {

std::vector<Index> to_positions(py::handle values, double end) {
  const Vector numbers = to_vector(values);
  std::vector<Index> positions;
  for (const double number : numbers) {
    require(number >= 0 && number < end, "a position is out of range");
    positions.push_back(static_cast<Index>(number));
  }
  return positions;
}

Game make_game(py::handle network, py::handle coef, py::handle head, bool classes,
               py::handle sources, const py::tuple& rows, double effort, int threads) {
  Explained model{to_network(network), to_matrix(coef), {}, classes, to_positions(sources, 0x1p53)};
  Background background{to_matrix(rows[0]), to_vector(rows[1]), {}};
  const Index count = background.rows.rows(), inputs = model.network.inputs();
  background.herded = to_positions(rows[2], count);
  require(count > 0 && background.weights.size() == count && background.rows.cols() == inputs &&
              static_cast<Index>(model.sources.size()) == inputs && inputs > 0 &&
              model.coef.rows() > 0 && model.coef.cols() == model.network.features() + 1,
          "the background doesn't match the model");
  if (!head.is_none()) {
    model.head = to_head(head);
    HeadPredictor(model.network, model.coef, *model.head, Precision::float64);  // it checks them
  }
  return without_gil(threads, [&](const Runtime& runtime) {
    return Game(runtime, model, std::move(background), effort);
  });
}

py::array game_values(const Game& game, py::handle X, int threads) {
  const Inputs inputs = to_inputs(X);
  require(inputs.columns == game.inputs(), "X doesn't match the model");
  return to_array(
      without_gil(threads, [&](const Runtime& runtime) { return game.values(runtime, inputs); }));
}

py::list game_columns(const Game& game) {
  py::list columns;
  for (const Index column : game.columns()) columns.append(column);
  return columns;
}

}  // namespace

void bind_explain(py::module_& module) {
  py::class_<Game>(module, "Game", py::module_local())
      .def(py::init(&make_game))
      .def("columns", game_columns)
      .def("values", game_values)
      .def("of_background", [](const Game& game) { return to_array(game.of_background()); });
}

}  // namespace robustelm::bindings

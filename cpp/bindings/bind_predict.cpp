#include "bindings/convert_head.hpp"
#include "bindings/convert_model.hpp"
#include "bindings/plain_predictor.hpp"

namespace robustelm::bindings {
namespace {

// PlainPredictor for a model with cells or a link.
class HeadedPredictor {
 public:
  HeadedPredictor(py::handle network, py::handle coef, py::handle head, py::handle dtype, bool flat)
      : precision_(to_precision(dtype)),
        predictor_(to_network(network), to_matrix(coef), to_head(head), precision_),
        flat_(flat) {}

  Index columns() const { return predictor_.inputs(); }

  py::array predict(const Inputs& inputs, int threads) const {
    const Matrix means = without_gil_if_long(
        threads, [&](const Runtime& runtime) { return predictor_.predict(runtime, inputs); },
        inputs.rows * predictor_.flops_per_row());
    return with_scalar(precision_, [&](auto zero) -> py::array {
      using T = decltype(zero);
      auto result =
          flat_ ? py::array_t<T>(means.rows()) : py::array_t<T>({means.rows(), means.cols()});
      std::copy_n(means.data(), means.size(), result.mutable_data());
      return result;
    });
  }

 private:
  Precision precision_;
  HeadPredictor predictor_;
  bool flat_;
};

PlainPredictor to_predictor(py::handle network_fields, py::handle rows, py::handle dtype,
                            bool flat) {
  const Network network = to_network(network_fields);
  const Matrix coef = to_matrix(rows);
  require(coef.cols() == network.features() + 1, "the coefficients have the wrong shape");
  return {network, coef, to_precision(dtype), flat};
}

template <class Self>
Inputs inputs_for(const Self& self, py::handle X) {
  const Inputs inputs = to_inputs(X);
  require(inputs.columns == self.columns(), "X has the wrong number of columns");
  return inputs;
}

template <class Self>
py::class_<Self> bind_predictor(py::module_& module, const char* name) {
  py::class_<Self> bound(module, name, py::module_local());
  bound.def("predict", [](const Self& self, py::handle X, int threads) {
    return self.predict(inputs_for(self, X), threads);
  });
  bound.def("predict_if_ready",
            [](const Self& self, const py::array& X, int threads) -> py::object {
              const std::optional<Inputs> inputs = as_ready_inputs(X);
              if (!inputs || inputs->columns != self.columns()) return py::none();
              return self.predict(*inputs, threads);
            });
  return bound;
}

py::array leverages_of_rows(py::handle network_fields, py::handle posterior_fields, py::handle X,
                            int threads) {
  const Network network = to_network(network_fields);
  const Posterior posterior = to_posterior(posterior_fields);
  const Inputs inputs = to_inputs(X);
  require(inputs.columns == network.inputs() && posterior.basis.rows() == network.features(),
          "X, the network and the basis don't match");
  return to_array(without_gil(
      threads,
      [&](const Runtime& runtime) { return leverages(runtime, posterior, network, inputs); },
      1.0 * inputs.rows * posterior.basis.size()));
}

}  // namespace

void bind_predict(py::module_& module) {
  bind_predictor<PlainPredictor>(module, "Predictor")
      .def(py::init(&to_predictor))
      .def("transform", [](const PlainPredictor& self, py::handle X, int threads) {
        return self.transform(inputs_for(self, X), threads);
      });
  bind_predictor<HeadedPredictor>(module, "HeadPredictor")
      .def(py::init<py::handle, py::handle, py::handle, py::handle, bool>());
  module.def("leverages", leverages_of_rows);
}

}  // namespace robustelm::bindings

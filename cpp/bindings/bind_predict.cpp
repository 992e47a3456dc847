#include "bindings/convert_head.hpp"

namespace robustelm::bindings {
namespace {

// Shorter calls keep the GIL: handing it over and winning it back would cost more than they do.
constexpr double kFlopsWorthReleasing = 1e5;

// Immutable, so any number of threads may use it at once.
class PlainPredictor {
 public:
  PlainPredictor(py::handle network, py::handle coef, py::handle dtype, bool flat)
      : predictor_(make(to_network(network), to_matrix(coef), to_precision(dtype))), flat_(flat) {}

  py::array predict(py::handle X, int threads) const {
    return std::visit([&](const auto& predictor) { return run(predictor, X, threads, true); },
                      predictor_);
  }

  py::array transform(py::handle X, int threads) const {
    return std::visit([&](const auto& predictor) { return run(predictor, X, threads, false); },
                      predictor_);
  }

 private:
  static AnyPredictor make(const Network& network, const Matrix& coef, Precision precision) {
    require(coef.cols() == network.features() + 1, "the coefficients have the wrong shape");
    return make_predictor(network, coef, precision);
  }

  template <class T>
  py::array run(const Predictor<T>& predictor, py::handle X, int threads, bool predicting) const {
    const Inputs inputs = to_inputs(X);
    require(inputs.columns == predictor.inputs(), "X has the wrong number of columns");
    const Index columns = predicting ? predictor.outputs() : predictor.features();
    auto result =
        predicting && flat_ ? py::array_t<T>(inputs.rows) : py::array_t<T>({inputs.rows, columns});
    const auto work = [&, out = result.mutable_data()](const Runtime& runtime) {
      predicting ? predictor.predict(runtime, inputs, out)
                 : predictor.transform(runtime, inputs, out);
    };
    const double flops = inputs.rows * predictor.flops_per_row();
    if (flops < kFlopsWorthReleasing) {
      work(Runtime());
    } else {
      without_gil(threads, work, flops);
    }
    return result;
  }

  AnyPredictor predictor_;
  bool flat_;  // one output, returned without its axis
};

// The same for a model with cells or a link.
class HeadedPredictor {
 public:
  HeadedPredictor(py::handle network, py::handle coef, py::handle head, py::handle dtype, bool flat)
      : precision_(to_precision(dtype)),
        predictor_(to_network(network), to_matrix(coef), to_head(head), precision_),
        flat_(flat) {}

  py::array predict(py::handle X, int threads) const {
    const Matrix means = run(X, threads, &HeadPredictor::predict);
    return with_scalar(precision_, [&](auto zero) -> py::array {
      using T = decltype(zero);
      auto result =
          flat_ ? py::array_t<T>(means.rows()) : py::array_t<T>({means.rows(), means.cols()});
      std::copy_n(means.data(), means.size(), result.mutable_data());
      return result;
    });
  }

  py::tuple scores(py::handle X, int threads) const {
    Scores found = run(X, threads, &HeadPredictor::scores);
    return py::make_tuple(to_array(std::move(found.smooth)), to_array(std::move(found.total)));
  }

 private:
  template <class Result>
  Result run(py::handle X, int threads,
             Result (HeadPredictor::*call)(const Runtime&, const Inputs&) const) const {
    const Inputs inputs = to_inputs(X);
    require(inputs.columns == predictor_.inputs(), "X has the wrong number of columns");
    const auto work = [&](const Runtime& runtime) { return (predictor_.*call)(runtime, inputs); };
    const double flops = inputs.rows * predictor_.flops_per_row();
    return flops < kFlopsWorthReleasing ? work(Runtime()) : without_gil(threads, work, flops);
  }

  Precision precision_;
  HeadPredictor predictor_;
  bool flat_;
};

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
  py::class_<PlainPredictor>(module, "Predictor", py::module_local())
      .def(py::init<py::handle, py::handle, py::handle, bool>())
      .def("predict", &PlainPredictor::predict)
      .def("transform", &PlainPredictor::transform);
  py::class_<HeadedPredictor>(module, "HeadPredictor", py::module_local())
      .def(py::init<py::handle, py::handle, py::handle, py::handle, bool>())
      .def("predict", &HeadedPredictor::predict)
      .def("scores", &HeadedPredictor::scores);
  module.def("leverages", leverages_of_rows);
}

}  // namespace robustelm::bindings

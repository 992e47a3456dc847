// The predictor of a model without cells or a link, as Python holds it.
#pragma once

#include "bindings/convert.hpp"

namespace robustelm::bindings {

// Immutable, so any number of threads may use it at once.
class PlainPredictor {
 public:
  PlainPredictor(const Network& network, const Matrix& coef, Precision precision, bool flat)
      : predictor_(make_predictor(network, coef, precision)),
        columns_(network.inputs()),
        flat_(flat) {}

  Index columns() const { return columns_; }

  py::array predict(const Inputs& inputs, int threads) const {
    return std::visit([&](const auto& each) { return run(each, inputs, threads, true); },
                      predictor_);
  }

  py::array transform(const Inputs& inputs, int threads) const {
    return std::visit([&](const auto& each) { return run(each, inputs, threads, false); },
                      predictor_);
  }

 private:
  template <class T>
  py::array run(const Predictor<T>& predictor, const Inputs& inputs, int threads,
                bool predicting) const {
    const Index width = predicting ? predictor.outputs() : predictor.features();
    auto result =
        predicting && flat_ ? py::array_t<T>(inputs.rows) : py::array_t<T>({inputs.rows, width});
    const auto work = [&, out = result.mutable_data()](const Runtime& runtime) {
      predicting ? predictor.predict(runtime, inputs, out)
                 : predictor.transform(runtime, inputs, out);
    };
    without_gil_if_long(threads, work, inputs.rows * predictor.flops_per_row());
    return result;
  }

  AnyPredictor predictor_;
  Index columns_;
  bool flat_;  // one output, returned without its axis
};

}  // namespace robustelm::bindings

// Prediction: each block of features is used while it is in cache, and H is never formed.
#pragma once

#include <variant>

#include "features/projector.hpp"

namespace robustelm {

template <class T>
class Predictor {
 public:
  // `coef` has a row for each output: its coefficients, then its intercept.
  Predictor(const Network& network, const Matrix& coef);

  Index inputs() const { return inputs_; }
  Index outputs() const { return intercepts_.size(); }
  Index features() const { return projector_.features(); }
  double flops_per_row() const { return projector_.flops_per_row(); }

  // Writes rows x outputs. Throws std::invalid_argument if a prediction overflows.
  void predict(const Runtime& runtime, const Inputs& inputs, T* out) const;

  // Writes rows x features.
  void transform(const Runtime& runtime, const Inputs& inputs, T* out) const;

 private:
  using BlockUser = Callback<void(Index begin, Index count, const T* features)>;
  void for_each_block(const Runtime& runtime, const Inputs& inputs, BlockUser use) const;

  Projector<T> projector_;
  Index inputs_;
  Buffer<T> coef_;
  Vector intercepts_;
};

using AnyPredictor = std::variant<Predictor<float>, Predictor<double>>;

AnyPredictor make_predictor(const Network& network, const Matrix& coef, Precision precision);

// Rows x outputs, in float64 whatever the predictor's precision.
Matrix predict_matrix(const Runtime& runtime, const AnyPredictor& predictor, const Inputs& inputs);

// Throws std::invalid_argument.
[[noreturn]] void refuse_overflow_at(Index row);

}  // namespace robustelm

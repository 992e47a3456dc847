#include "features/predictor.hpp"

#include <stdexcept>
#include <string>

#include "kernels/sweep.hpp"

namespace robustelm {
namespace {

// Half a product's block: the features of a usual layer then fit the first-level cache.
constexpr Index kPredictionRows = kBlockRows / 2;

template <class T>
void refuse_overflow(const T* values, Index begin, Index count, Index columns) {
  for (Index i = begin * columns; i < (begin + count) * columns; ++i) {
    if (!std::isfinite(values[i])) refuse_overflow_at(i / columns);
  }
}

template <class T>
Matrix predict_in(const Runtime& runtime, const Predictor<T>& predictor, const Inputs& inputs) {
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> values(inputs.rows,
                                                                           predictor.outputs());
  predictor.predict(runtime, inputs, values.data());
  if constexpr (std::is_same_v<T, double>) {
    return values;
  } else {
    return values.template cast<double>();
  }
}

}  // namespace

void refuse_overflow_at(Index row) {
  throw std::invalid_argument("row " + std::to_string(row) +
                              " of X is so large that the result overflows");
}

template <class T>
Predictor<T>::Predictor(const Network& network, const Matrix& coef)
    : projector_(network),
      inputs_(network.inputs()),
      coef_(coef.rows() * projector_.stride()),
      intercepts_(coef.col(features())) {
  std::fill_n(coef_.data(), outputs() * projector_.stride(), T(0));
  for (Index k = 0; k < outputs(); ++k) {
    std::copy_n(&coef(k, 0), features(), coef_.data() + k * projector_.stride());
  }
}

template <class T>
void Predictor<T>::for_each_block(const Runtime& runtime, const Inputs& inputs,
                                  BlockUser use) const {
  if (inputs.rows == 0) return;
  const Blocks blocks{inputs.rows, std::min(inputs.rows, projector_.block_rows(kPredictionRows))};
  const int threads = runtime.threads_for(blocks.count(), flops_per_row() * inputs.rows);
  const Index block_size = blocks.size * projector_.stride();
  const PerThread<double> space(threads, block_size + projector_.scratch_size(blocks.size));
  runtime.run(threads, blocks.count(), [&](Index block, int thread) {
    T* features = reinterpret_cast<T*>(space[thread]);
    projector_.project(inputs, blocks.begin(block), blocks.length(block), features,
                       space[thread] + block_size);
    use(blocks.begin(block), blocks.length(block), features);
  });
}

template <class T>
void Predictor<T>::predict(const Runtime& runtime, const Inputs& inputs, T* out) const {
  const Index stride = projector_.stride();
  for_each_block(runtime, inputs, [&](Index begin, Index count, const T* features) {
    predict_rows<T>({features, count, stride, stride}, coef_.data(), intercepts_.data(), outputs(),
                    out + begin * outputs());
    refuse_overflow(out, begin, count, outputs());
  });
}

template <class T>
void Predictor<T>::transform(const Runtime& runtime, const Inputs& inputs, T* out) const {
  for_each_block(runtime, inputs, [&](Index begin, Index count, const T* block) {
    for (Index i = 0; i < count; ++i) {
      std::copy_n(block + i * projector_.stride(), features(), out + (begin + i) * features());
    }
    refuse_overflow(out, begin, count, features());
  });
}

template class Predictor<float>;
template class Predictor<double>;

AnyPredictor make_predictor(const Network& network, const Matrix& coef, Precision precision) {
  return with_scalar(
      precision, [&](auto zero) { return AnyPredictor(Predictor<decltype(zero)>(network, coef)); });
}

Matrix predict_matrix(const Runtime& runtime, const AnyPredictor& predictor, const Inputs& inputs) {
  return std::visit([&](const auto& each) { return predict_in(runtime, each, inputs); }, predictor);
}

}  // namespace robustelm

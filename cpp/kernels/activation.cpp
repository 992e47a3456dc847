#include "kernels/activation.hpp"

#include "kernels/exponential.hpp"

namespace robustelm {
namespace {

template <class T, class Function>
__attribute__((flatten)) void map_in_place(T* values, Index count, Function function) {
  using Wide = Batch<T, 4>;
  Index i = 0;
  for (; i + Wide::kSize <= count; i += Wide::kSize) {
    function(Wide::load(values + i)).store(values + i);
  }
  for (; i < count; i += kLanes<T>) function(Batch<T>::load(values + i)).store(values + i);
}

}  // namespace

template <class T>
void activate(Activation activation, T* values, Index count) {
  switch (activation) {
    case Activation::sigmoid:
      return map_in_place(values, count, [](const auto& x) { return sigmoid(x); });
    case Activation::tanh:
      return map_in_place(values, count, [](const auto& x) { return hyperbolic_tangent(x); });
    case Activation::relu:
      return map_in_place(values, count, [](const auto& x) { return at_least(x, T(0)); });
    case Activation::leaky_relu:
      return map_in_place(values, count,
                          [](const auto& x) { return at_least(x, x * T(kLeakySlope)); });
  }
}

template void activate(Activation, float*, Index);
template void activate(Activation, double*, Index);

}  // namespace robustelm

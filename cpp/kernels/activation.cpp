#include "kernels/activation.hpp"

#include "kernels/simd/exponential.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {
namespace {

template <class T, class Function>
__attribute__((flatten)) void map_in_place(T* values, Index count, Index fetch_ahead,
                                           Function function) {
  using Wide = Batch<T, 4>;
  Index i = 0;
  for (; i + Wide::kSize <= count; i += Wide::kSize) {
    ROBUSTELM_UNROLL for (Index j = 0; j < Wide::kSize; j += kCacheLine / sizeof(T)) {
      __builtin_prefetch(values + fetch_ahead + i + j, 1, 2);
    }
    function(Wide::load(values + i)).store(values + i);
  }
  for (; i < count; i += kLanes<T>) function(Batch<T>::load(values + i)).store(values + i);
}

}  // namespace

template <class T>
void activate(Activation activation, T* values, Index count, Index fetch_ahead) {
  const auto map = [&](auto function) { map_in_place(values, count, fetch_ahead, function); };
  switch (activation) {
    case Activation::sigmoid:
      return map([](const auto& x) { return sigmoid(x); });
    case Activation::tanh:
      return map([](const auto& x) { return hyperbolic_tangent(x); });
    case Activation::relu:
      return map([](const auto& x) { return at_least(x, opaque<T>(0)); });
    case Activation::leaky_relu:
      return map([](const auto& x) { return at_least(x, x * T(kLeakySlope)); });
  }
}

template void activate(Activation, float*, Index, Index);
template void activate(Activation, double*, Index, Index);

}  // namespace robustelm

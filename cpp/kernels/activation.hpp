// The hidden layers' activation functions.
#pragma once

#include "runtime/scalars.hpp"

namespace robustelm {

enum class Activation { sigmoid, tanh, relu, leaky_relu };

inline constexpr double kLeakySlope = 0.1;

// In place. `count` is a multiple of kLanes<T>. It leaves memory idle, so it fetches what lies
// `fetch_ahead` values further on, for the caller to write next.
template <class T>
void activate(Activation activation, T* values, Index count, Index fetch_ahead = 0);

}  // namespace robustelm

// The types that the whole core shares, and that need no Eigen. The kernels use only these.
#pragma once

#include <cstddef>
#include <limits>
#include <type_traits>
#include <utility>

namespace robustelm {

using Index = std::ptrdiff_t;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The type of the features. Targets, sums and factors are float64 in both cases.
enum class Precision { float32, float64 };

// Calls `body` with a zero of the scalar type that `precision` names.
template <class Body>
decltype(auto) with_scalar(Precision precision, Body&& body) {
  if (precision == Precision::float32) return body(0.0f);
  return body(0.0);
}

constexpr double rounding_unit(Precision precision) {
  return precision == Precision::float32 ? 0x1p-24 : 0x1p-53;
}

constexpr Index ceil_div(Index count, Index step) { return (count + step - 1) / step; }
constexpr Index round_up(Index count, Index step) { return ceil_div(count, step) * step; }

// A borrowed callable. Unlike std::function it never allocates; it must not outlive its argument.
template <class Signature>
class Callback;

template <class Result, class... Arguments>
class Callback<Result(Arguments...)> {
 public:
  template <class Body>
  Callback(const Body& body)
      : body_(&body), call_([](const void* erased, Arguments... arguments) -> Result {
          return (*static_cast<const Body*>(erased))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(body_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* body_;
  Result (*call_)(const void*, Arguments...);
};

// A borrowed matrix whose rows lie `stride` values apart.
template <class T>
struct Rows {
  T* data;
  Index count, columns, stride;

  Rows(T* data, Index count, Index columns, Index stride)
      : data(data), count(count), columns(columns), stride(stride) {}

  // Of an Eigen matrix.
  template <class M, class = std::enable_if_t<bool{std::decay_t<M>::IsRowMajor}>>
  Rows(M&& matrix) : Rows(matrix.data(), matrix.rows(), matrix.cols(), matrix.outerStride()) {}

  T* operator[](Index row) const { return data + row * stride; }
};

}  // namespace robustelm

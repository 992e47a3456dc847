// The array, index and callback types that the whole core shares.
#pragma once

// GCC 12 warns about its own AVX-512 intrinsics wherever Eigen inlines them (GCC bug 105593).
#if defined(__AVX512F__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include <Eigen/Core>
#include <limits>
#include <utility>

namespace robustelm {

using Index = Eigen::Index;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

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

}  // namespace robustelm

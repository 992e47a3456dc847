// Vector registers, through the vector extensions of GCC and Clang.
//
// All in this folder depends on the instruction set, so only the kernels' sources may include it.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "runtime/scalars.hpp"

#define ROBUSTELM_INLINE inline __attribute__((always_inline))
#define ROBUSTELM_APART __attribute__((noinline))
#define ROBUSTELM_UNROLL _Pragma("GCC unroll 16")

namespace robustelm {

// A tile of a matrix product is kTileRows x kTileVectors registers: enough independent sums to
// hide the latency of an FMA, with registers left for the operands.
#if defined(__AVX512F__)
inline constexpr int kVectorBytes = 64, kTileRows = 8, kTileVectors = 3;
#elif defined(__AVX2__)
inline constexpr int kVectorBytes = 32, kTileRows = 4, kTileVectors = 3;
#elif defined(__aarch64__)
inline constexpr int kVectorBytes = 16, kTileRows = 4, kTileVectors = 4;
#else
inline constexpr int kVectorBytes = 16, kTileRows = 4, kTileVectors = 2;
#endif

template <class T>
inline constexpr Index kLanes = kVectorBytes / sizeof(T);

// The columns of a tile. Packed matrices are stored as panels of this width.
template <class T>
inline constexpr Index kPanel = kTileVectors * kLanes<T>;

template <class T>
struct Register {
  using Integer = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  typedef T Values __attribute__((vector_size(kVectorBytes)));
  typedef Integer Bits __attribute__((vector_size(kVectorBytes)));
};

// N registers that act as one. Each operation is issued for all of them before the next, so long
// chains of dependent operations overlap.
template <class T, int N = 1>
struct Batch {
  using Scalar = T;
  using Values = typename Register<T>::Values;
  static constexpr Index kSize = N * kLanes<T>;

  Values values[N];

  Batch() = default;
  ROBUSTELM_INLINE Batch(T scalar) {
    ROBUSTELM_UNROLL for (int i = 0; i < N; ++i) values[i] = scalar - Values{};
  }

  template <class Source>
  ROBUSTELM_INLINE static Batch load(const Source* source) {
    typedef Source Stored
        __attribute__((vector_size(kLanes<T> * sizeof(Source)), aligned(1), may_alias));
    Batch result;
    ROBUSTELM_UNROLL for (int i = 0; i < N; ++i) {
      result.values[i] = __builtin_convertvector(*(const Stored*)(source + i * kLanes<T>), Values);
    }
    return result;
  }

  template <class Target>
  ROBUSTELM_INLINE void store(Target* target) const {
    typedef Target Stored __attribute__((vector_size(kLanes<T> * sizeof(Target)), aligned(1)));
    ROBUSTELM_UNROLL for (int i = 0; i < N; ++i) {
      *(Stored*)(target + i * kLanes<T>) = __builtin_convertvector(values[i], Stored);
    }
  }

  // Halves are added to each other, which keeps the chain short.
  ROBUSTELM_INLINE T sum() const {
    Values total = values[0];
    ROBUSTELM_UNROLL for (int i = 1; i < N; ++i) total += values[i];
    typedef T Narrow __attribute__((vector_size(16)));
    Narrow parts[kVectorBytes / 16];
    std::memcpy(parts, &total, sizeof total);
    ROBUSTELM_UNROLL for (int i = 1; i < kVectorBytes / 16; ++i) parts[0] += parts[i];
    if constexpr (sizeof(T) == 8) {
      return parts[0][0] + parts[0][1];
    } else {
      return (parts[0][0] + parts[0][2]) + (parts[0][1] + parts[0][3]);
    }
  }

#define ROBUSTELM_LANEWISE(name, expression)                                  \
  ROBUSTELM_INLINE friend Batch name(const Batch& left, const Batch& right) { \
    Batch result;                                                             \
    ROBUSTELM_UNROLL for (int i = 0; i < N; ++i) {                            \
      const Values a = left.values[i], b = right.values[i];                   \
      result.values[i] = expression;                                          \
    }                                                                         \
    return result;                                                            \
  }

  ROBUSTELM_LANEWISE(operator+, (a + b))
  ROBUSTELM_LANEWISE(operator-, (a - b))
  ROBUSTELM_LANEWISE(operator*, (a * b))
  ROBUSTELM_LANEWISE(operator/, (a / b))
  // A NaN on the left comes through.
  ROBUSTELM_LANEWISE(at_least, (b > a ? b : a))
  ROBUSTELM_LANEWISE(at_most, (b < a ? b : a))
  // 1 where the left is greater, else 0.
  ROBUSTELM_LANEWISE(exceeds, (a > b ? T(1) - Values{} : Values{}))
#undef ROBUSTELM_LANEWISE

  ROBUSTELM_INLINE Batch bits_shifted_left(int places) const {
    using Bits = typename Register<T>::Bits;
    Batch result;
    ROBUSTELM_UNROLL for (int i = 0; i < N; ++i) {
      result.values[i] = (Values)((Bits)values[i] << places);
    }
    return result;
  }
};

// Hides a constant from the compiler. GCC makes `at_least` and `at_most` one instruction only if it
// doesn't know the bound, and otherwise two slower ones.
template <class T>
ROBUSTELM_INLINE T opaque(T constant) {
  asm("" : "+r"(constant));
  return constant;
}

// Calls `body` with `count`, from 1 to Most, as a compile-time constant.
template <int Most, class Body>
ROBUSTELM_INLINE void with_constant(Index count, Body&& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(std::integral_constant<int, Most>{});
}

}  // namespace robustelm

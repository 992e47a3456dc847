// exp and its relatives, each for the price of one division and accurate to a few ulp.
#pragma once

#include "kernels/simd/batch.hpp"

namespace robustelm {

// With x = k ln 2 + r and a rational approximation of exp(r),
//   exp(x) = power (even + odd) / (even - odd),   power = 2^k.
// A function that is a ratio of exponentials shares that division. 2^k must be a normal number.
template <class B>
struct Exponential {
  B power, even, odd;

  ROBUSTELM_INLINE explicit Exponential(const B& x) {
    using T = typename B::Scalar;
    constexpr bool kDouble = sizeof(T) == 8;
    // Adding this rounds to an integer and leaves k plus the exponent's bias in the low bits.
    constexpr T kRounder = kDouble ? T(0x1.8p52 + 1023) : T(0x1.8p23 + 127);
    // ln 2 in two parts, of which the first times k is exact.
    constexpr double kLn2High = kDouble ? 0x1.62e42fep-1 : 0x1.63p-1;
    constexpr double kLn2Low = (0x1.62e42fefa39efp-1 - kLn2High) + 0x1.abc9e3b39803fp-56;

    const B rounded = x * T(1.4426950408889634) + kRounder;
    const B k = rounded - kRounder;
    const B r = (x - k * T(kLn2High)) - k * T(kLn2Low);
    const B r2 = r * r;
    power = rounded.bits_shifted_left(kDouble ? 52 : 23);
    if constexpr (kDouble) {  // order [5/5], exact at Chebyshev's nodes and within 2e-18 between
      even = (r2 * 30.014579739013648 + 3362.6254627394355) * r2 + 30264.50505933973;
      odd = ((r2 + 420.29168723060474) * r2 + 30264.50505933973 / 2) * r;
    } else {  // Pade's of order [3/3]
      even = r2 * 12 + 120;
      odd = (r2 + 60) * r;
    }
  }

  // (exp(x) - 1) (even - odd), in a form that doesn't cancel near x = 0.
  ROBUSTELM_INLINE B minus_one() const { return (power - 1) * even + (power + 1) * odd; }
};

// Beyond this a sigmoid is 0 or 1 to rounding, and stopping here keeps its square a normal number.
template <class B>
ROBUSTELM_INLINE B saturate(const B& x) {
  const auto limit = opaque<typename B::Scalar>(sizeof(typename B::Scalar) == 8 ? 300 : 40);
  return at_most(at_least(x, -limit), limit);
}

template <class B>
ROBUSTELM_INLINE B sigmoid(const B& x) {
  const Exponential<B> e(saturate(x));
  const B numerator = e.power * (e.even + e.odd);
  return numerator / (numerator + (e.even - e.odd));
}

template <class B>
ROBUSTELM_INLINE B hyperbolic_tangent(const B& x) {
  const Exponential<B> e(saturate(x + x));
  return e.minus_one() / ((e.power + 1) * e.even + (e.power - 1) * e.odd);
}

// exp(-x) and 1 - exp(-x) for x >= 0, in float64. The first is exactly 0 far out, so that it
// silences a residual of any size.
template <class B>
struct Decay {
  B left, lost;

  ROBUSTELM_INLINE explicit Decay(const B& x) {
    constexpr double kLimit = 600;
    const Exponential<B> e(0 - at_most(x, opaque(kLimit)));
    const B reciprocal = 1 / (e.even - e.odd);
    left = exceeds(B(kLimit), x) * e.power * (e.even + e.odd) * reciprocal;
    lost = 0 - e.minus_one() * reciprocal;
  }
};

}  // namespace robustelm

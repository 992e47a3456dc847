#include "runtime/random.hpp"

namespace robustelm {

// Marsaglia's polar method. A point outside the unit circle is overwritten, not branched on.
void Random::fill_pairs(double* out, Index pairs) {
  const auto radius = [](const double* at) { return at[0] * at[0] + at[1] * at[1]; };
  const double* end = out + 2 * pairs;
  for (double* at = out; at < end;) {
    at[0] = 2 * uniform() - 1;
    at[1] = 2 * uniform() - 1;
    const double squared = radius(at);
    at += 2 * ((squared < 1) & (squared > 0));
  }
  for (double* at = out; at < end; at += 2) {
    const double factor = std::sqrt(-2 * std::log(radius(at)) / radius(at));
    at[0] *= factor;
    at[1] *= factor;
  }
}

}  // namespace robustelm

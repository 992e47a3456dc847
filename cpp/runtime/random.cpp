#include "runtime/random.hpp"

#include "runtime/types.hpp"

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
  // Always in whole registers, so that a pair's value doesn't depend on its place.
  using Group = Eigen::Array<double, 8, 1>;
  for (Index first = 0; first < pairs; first += Group::SizeAtCompileTime) {
    const Index count = std::min<Index>(Group::SizeAtCompileTime, pairs - first);
    double* group = out + 2 * first;
    Group squares = Group::Constant(0.5);
    for (Index i = 0; i < count; ++i) squares[i] = radius(group + 2 * i);
    const Group factors = -2 * squares.log() / squares;
    for (Index i = 0; i < count; ++i) {
      const double factor = std::sqrt(factors[i]);
      group[2 * i] *= factor;
      group[2 * i + 1] *= factor;
    }
  }
}

}  // namespace robustelm

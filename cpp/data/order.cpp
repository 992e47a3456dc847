#include "data/order.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>

namespace robustelm {
namespace {

constexpr Index kFewestForRadix = 256;

// Unsigned keys that sort as the values do.
std::uint64_t sorting_key(double value) {
  std::uint64_t bits;
  value += 0.0;  // -0 becomes 0
  std::memcpy(&bits, &value, sizeof bits);
  return bits ^ (-(bits >> 63) | std::uint64_t{1} << 63);
}

}  // namespace

// A radix sort has no branches to mispredict, and is several times quicker than comparing.
std::vector<Index> ascending_order(const double* values, Index count) {
  std::vector<Index> order(count), next(count);
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::uint64_t> keys(count);
  std::transform(values, values + count, keys.begin(), sorting_key);
  if (count < kFewestForRadix) {
    std::sort(order.begin(), order.end(),
              [&](Index a, Index b) { return std::pair(keys[a], a) < std::pair(keys[b], b); });
    return order;
  }
  Index starts[8][257] = {};
  for (const std::uint64_t key : keys) {
    for (int byte = 0; byte < 8; ++byte) ++starts[byte][(key >> 8 * byte & 255) + 1];
  }
  for (int byte = 0; byte < 8; ++byte) {
    Index* start = starts[byte];
    if (start[(keys[0] >> 8 * byte & 255) + 1] == count) continue;
    std::partial_sum(start, start + 257, start);
    for (const Index i : order) next[start[keys[i] >> 8 * byte & 255]++] = i;
    order.swap(next);
  }
  return order;
}

}  // namespace robustelm

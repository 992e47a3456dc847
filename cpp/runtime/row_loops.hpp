// Loops over rows on several threads, whose results don't depend on how many there are.
#pragma once

#include <vector>

#include "runtime/runtime.hpp"

namespace robustelm {

// Calls `body(begin, end)` for consecutive parts of the rows. A row costs about `flops`.
template <class Body>
void for_each_part(const Runtime& runtime, Index rows, double flops, const Body& body) {
  const Blocks parts{rows, std::min<Index>(slabs_of(rows, 128).size, 8192)};
  runtime.run(runtime.threads_for(parts.count(), flops * rows), parts.count(),
              [&](Index k, int) { body(parts.begin(k), parts.begin(k) + parts.length(k)); });
}

template <class Body>
void for_each_row(const Runtime& runtime, Index rows, double flops, const Body& body) {
  for_each_part(runtime, rows, flops, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

// `body(begin, end, sums)` adds a part of the rows to `count` sums. Returns those of all rows.
inline std::vector<double> sum_parts(const Runtime& runtime, Index rows, double flops, Index count,
                                     Callback<void(Index, Index, double*)> body) {
  const Blocks parts = slabs_of(rows, 256);
  const Index stride = round_up(count, kCacheLine / sizeof(double));
  const Buffer<double> sums(parts.count() * stride);
  runtime.run(runtime.threads_for(parts.count(), flops * rows), parts.count(), [&](Index k, int) {
    std::fill_n(sums.data() + k * stride, count, 0.0);
    body(parts.begin(k), parts.begin(k) + parts.length(k), sums.data() + k * stride);
  });
  std::vector<double> totals(count);
  for (Index k = 0; k < parts.count(); ++k) {
    for (Index j = 0; j < count; ++j) totals[j] += sums.data()[k * stride + j];
  }
  return totals;
}

}  // namespace robustelm

// Fetches rows into the second-level cache a few lines at a time, between steps of arithmetic.
//
// Fetching them all at once would fill the processor's queue of misses and stall the arithmetic.
#pragma once

#include "kernels/simd/batch.hpp"
#include "runtime/buffer.hpp"

namespace robustelm {

// Some rows of a matrix: row i of them starts at first + ids[i] * bytes.
struct RowAddresses {
  const void* first = nullptr;
  Index bytes = 0;
  const Index* ids = nullptr;
};

class Lookahead {
 public:
  // Fetches nothing.
  Lookahead() = default;

  Lookahead(const void* start, Index bytes)
      : next_(reinterpret_cast<std::uintptr_t>(start)), end_(next_ + bytes) {}

  // Fetches rows begin to begin + count.
  Lookahead(const RowAddresses& rows, Index begin, Index count)
      : first_(reinterpret_cast<std::uintptr_t>(rows.first)),
        bytes_(rows.bytes),
        id_(rows.ids + begin),
        last_id_(id_ + count) {}

  ROBUSTELM_INLINE void step() {
    if (next_ >= end_) {
      if (id_ == last_id_) return;
      next_ = first_ + *id_++ * bytes_;
      end_ = next_ + bytes_;
    }
    ROBUSTELM_UNROLL for (int line = 0; line < kLinesPerStep; ++line, next_ += kCacheLine) {
      __builtin_prefetch(reinterpret_cast<const void*>(next_), 0, 2);
    }
  }

 private:
  static constexpr int kLinesPerStep = 4;

  std::uintptr_t next_ = 0, end_ = 0, first_ = 0, bytes_ = 0;
  const Index *id_ = nullptr, *last_id_ = nullptr;
};

}  // namespace robustelm

// Rows are judged in parts that fit the cache, on several threads.
#pragma once

#include "runtime/runtime.hpp"

namespace robustelm {

inline constexpr Index kJudgedRows = 1024;

// Calls `body` with each part's first row and its number of rows.
inline void for_each_part(const Runtime& runtime, Index rows, Callback<void(Index, Index)> body) {
  const Blocks parts{rows, kJudgedRows};
  runtime.run(runtime.threads_for(parts.count(), 1000.0 * rows), parts.count(),
              [&](Index part, int) { body(parts.begin(part), parts.length(part)); });
}

}  // namespace robustelm

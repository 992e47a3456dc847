#include "runtime/buffer.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace robustelm {

void advise_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::uintptr_t kHugePage = 2 << 20;
  if (bytes < 2 * kHugePage) return;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  const std::uintptr_t skipped = -address % kHugePage;
  // Only advice: a refusal leaves ordinary pages.
  madvise(static_cast<std::byte*>(start) + skipped, (bytes - skipped) / kHugePage * kHugePage,
          MADV_HUGEPAGE);
#endif
}

void keep_freed_memory(std::size_t bytes) {
  constexpr std::size_t kLargestRemembered = 30 << 20;
  void* volatile untouched = std::malloc(std::min(bytes, kLargestRemembered));
  std::free(untouched);
}

}  // namespace robustelm

// Uninitialised, cache-line-aligned storage.
#pragma once

#include <cstddef>
#include <memory>

#include "runtime/scalars.hpp"

namespace robustelm {

inline constexpr std::size_t kCacheLine = 64;

// Asks for huge pages: first touching a large array costs several times less with them.
void advise_huge_pages(void* start, std::size_t bytes);

// For a call that will free and allocate large arrays many times. glibc hands them back to the
// system, and pays for every page again, unless it has once seen a block of this size freed.
void keep_freed_memory(std::size_t bytes);

template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index count) {
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
    std::size_t space = bytes + kCacheLine;
    storage_.reset(new std::byte[space]);
    void* start = storage_.get();
    data_ = static_cast<T*>(std::align(kCacheLine, bytes, start, space));
    advise_huge_pages(data_, bytes);
  }

  T* data() const { return data_; }

 private:
  std::unique_ptr<std::byte[]> storage_;
  T* data_ = nullptr;
};

// One private array for each thread. They lie a page apart: a core that walks through its own array
// prefetches past the end, and would keep taking the next thread's lines away from it.
template <class T>
class PerThread {
 public:
  PerThread(int threads, Index count)
      : stride_(round_up(count, kCacheLine / sizeof(T)) + (threads > 1) * kGap),
        buffer_(threads * stride_) {}

  T* operator[](int thread) const { return buffer_.data() + thread * stride_; }

 private:
  static constexpr Index kGap = 4096 / sizeof(T);

  Index stride_;
  Buffer<T> buffer_;
};

}  // namespace robustelm

// Running the core without the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>

#include "runtime/runtime.hpp"

namespace robustelm::bindings {

namespace py = pybind11;

// Releases the GIL for its lifetime. Unlike pybind11's guards, this and `with_gil` are safe in a
// daemon thread that outlives the interpreter.
class GilReleased {
 public:
  GilReleased();
  ~GilReleased();
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
};

// Runs `body` with the GIL held again. Only for the thread that released it, which is thread 0.
void with_gil(Callback<void()> body);

// Raises what a pending signal's handler raises, such as KeyboardInterrupt.
void check_signals();

// Runs `work(runtime)` with the GIL released. It may not touch Python objects.
template <class Work>
auto without_gil(int threads, const Work& work, double flops = kInfinity) {
  using Result = std::invoke_result_t<Work, const Runtime&>;
  const GilReleased released;
  if constexpr (std::is_void_v<Result>) {
    Runtime::launch(threads, flops, check_signals, work);
  } else {
    std::optional<Result> result;
    Runtime::launch(threads, flops, check_signals,
                    [&](const Runtime& runtime) { result.emplace(work(runtime)); });
    return std::move(*result);
  }
}

// The same, except that short work keeps the GIL: handing it over and winning it back would cost
// more than the work does.
template <class Work>
auto without_gil_if_long(int threads, const Work& work, double flops) {
  constexpr double kFlopsWorthReleasing = 1e5;
  return flops < kFlopsWorthReleasing ? work(Runtime()) : without_gil(threads, work, flops);
}

}  // namespace robustelm::bindings

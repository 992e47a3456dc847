// What judges one output's targets, whichever version of the error model it is.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "data/state.hpp"
#include "errors/family.hpp"
#include "errors/outlook.hpp"
#include "runtime/runtime.hpp"

namespace robustelm {

// The kinds of error, as users are told them.
enum Cause : Index {
  kPlaceholder,
  kTooLarge,
  kTooSmall,
  kWrongSign,
  kOtherRow,
  kUnexplained,
  kCauses
};
using Causes = std::array<double, kCauses>;

// It is immutable, so threads may share it.
class OutputErrors {
 public:
  struct Belief {
    double sound;  // the probability that the target is
    double cost;   // minus the logarithm of its density
  };
  // Of a row, in the units of y.
  using Quantile = std::function<double(const Outlook&)>;
  using Range = std::function<std::pair<double, double>(const Outlook&)>;

  virtual ~OutputErrors() = default;

  virtual Family family() const = 0;
  virtual State state() const = 0;

  virtual Belief believe(const Outlook& outlook, double y) const = 0;
  // The probability that the target is wrong in each way.
  virtual Causes causes(const Outlook& outlook, double y) const = 0;
  // Of the sound targets, for about that many rows. They must not outlive this.
  virtual Quantile quantile(double share, Index rows) const = 0;
  virtual Range interval(double coverage, Index rows) const = 0;

  // The same after learning from other rows, which it has judged first.
  virtual std::shared_ptr<const OutputErrors> relearned(const Outlooks& outlooks, const Vector& y,
                                                        const Vector& weights) const = 0;
};

using ErrorsPointer = std::shared_ptr<const OutputErrors>;

// Throws std::invalid_argument if a value is missing or out of range.
ErrorsPointer load_errors(const State& state);

// What ONNX needs to compute quantiles: "means", "widenings", "table" (means x widenings x shares),
// "step", "low" and "high". See errors::Quantile. Empty for a model of formats 1 and 2.
std::optional<State> quantile_table(const OutputErrors& errors, const Vector& shares);

// Calls `body` for each row, on several threads.
template <class Body>
void for_each_judged(const Runtime& runtime, Index rows, const Body& body) {
  const Blocks parts{rows, 1024};
  runtime.run(runtime.threads_for(parts.count(), 3000.0 * rows), parts.count(),
              [&](Index part, int) {
                for (Index i = parts.begin(part), end = i + parts.length(part); i < end; ++i)
                  body(i);
              });
}

}  // namespace robustelm

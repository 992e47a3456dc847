// What judges one output's targets, whichever version of the error model it is.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "data/state.hpp"
#include "errors/family.hpp"
#include "errors/forecast.hpp"
#include "runtime/row_loops.hpp"

namespace robustelm {

// What judging one target costs, in the time of a product's flops.
inline constexpr double kFlopsToJudge = 3000;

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
class ErrorModel {
 public:
  struct Belief {
    double sound;  // the probability that the target is
    double cost;   // minus the logarithm of its density
  };
  // Of a row, in the units of y.
  using Quantile = std::function<double(const Forecast&)>;
  using Range = std::function<std::pair<double, double>(const Forecast&)>;

  virtual ~ErrorModel() = default;

  virtual Family family() const = 0;
  virtual State state() const = 0;

  virtual Belief believe(const Forecast& forecast, double y) const = 0;
  // The probability that the target is wrong in each way.
  virtual Causes causes(const Forecast& forecast, double y) const = 0;
  // Of the sound targets, for about that many rows. They must not outlive this.
  virtual Quantile quantile(double share, Index rows) const = 0;
  virtual Range interval(double coverage, Index rows) const = 0;

  // The same after learning from other rows, which it has judged first.
  virtual std::shared_ptr<const ErrorModel> relearned(const Forecasts& forecasts, const Vector& y,
                                                      const Vector& weights) const = 0;
};

using ErrorsPointer = std::shared_ptr<const ErrorModel>;

// Throws std::invalid_argument if a value is missing or out of range.
ErrorsPointer load_errors(const State& state);

// What ONNX needs to compute quantiles: "means", "widenings", "table" (means x widenings x shares),
// "step", "low" and "high". See errors::Quantile. Empty for a model of formats 1 and 2.
std::optional<State> quantile_table(const ErrorModel& errors, const Vector& shares);

}  // namespace robustelm

// Auto's intervals and doubts for any rows, from every output's error model.
#pragma once

#include "errors/error_model.hpp"
#include "features/head.hpp"

namespace robustelm {

// The spread layer widens or narrows the noise by at most the exponential of this.
inline constexpr double kMostLogSpread = 2.5;

struct AutoErrors {
  std::vector<ErrorsPointer> outputs;
  CellLayer spread;  // the logarithm of a factor on each output's noise; it has no guides

  // That of all outputs, or else the first family that has room for them all.
  const char* family_name() const;
};

// What some rows ask of the smooth layer, with the cells held fixed.
struct Pulls {
  Matrix targets;  // rows x outputs, to fit by least squares
  Vector weights;  // a factor on the sample weights
  Vector beliefs;  // that the row's most doubtful target is sound
  Vector costs;    // minus the log-likelihood
};

// Of each row's most doubtful output.
struct Doubts {
  Vector doubts;                     // the probability that the target is wrong
  std::vector<std::uint8_t> causes;  // if it is, the likeliest

  static Doubts none(Index rows) {
    return {Vector::Zero(rows), std::vector<std::uint8_t>(rows, kUnexplained)};
  }
  void keep_worse(Index row, const Causes& found);
};

// Matrices here are rows x outputs.
class ErrorEvaluator {
 public:
  // Throws std::invalid_argument unless the errors suit that many columns.
  ErrorEvaluator(AutoErrors errors, Index columns);

  Index columns() const { return columns_; }
  Index outputs() const { return static_cast<Index>(models_.size()); }
  const ErrorModel& model(Index output) const { return *models_[output]; }

  // The factor on each row's noise, from its inputs and its leverage.
  Matrix widenings(const Runtime& runtime, const Inputs& inputs, const Vector& leverages) const;

  // The low and the high ends.
  std::pair<Matrix, Matrix> intervals(const Runtime& runtime, const Matrix& means,
                                      const Matrix& widenings, double coverage) const;
  Matrix quantiles(const Runtime& runtime, const Matrix& means, const Matrix& widenings,
                   double share) const;

  Doubts doubts(const Runtime& runtime, const Matrix& means, const Matrix& widenings,
                const Matrix& y) const;

  Pulls pulls(const Runtime& runtime, const std::vector<Link>& links, const Scores& scores,
              const Matrix& widenings, const Matrix& y) const;

  // The error models after learning from other rows.
  std::vector<ErrorsPointer> relearned(const Matrix& means, const Matrix& widenings,
                                       const Matrix& y, const Vector& weights) const;

 private:
  std::vector<ErrorsPointer> models_;
  Index columns_;
  CellEvaluator spread_;
};

}  // namespace robustelm

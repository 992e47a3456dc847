// A fitted Mixture, with what it needs to judge new rows alone. This is what is saved.
#pragma once

#include "errors/error_model.hpp"
#include "errors/fit.hpp"

namespace robustelm::errors {

inline Array array_of(const Values& values) {
  return Eigen::Map<const Array>(values.data(), values.size());
}

struct Model {
  // The conformal tables are kept at these logits of a share.
  static constexpr Index kLogits = 57;
  static double logit_at(Index k) { return (k - kLogits / 2) * 0.25; }
  // A slip multiplies a sound value by one of these. Stories are slips, copies, placeholders, and
  // all else.
  static constexpr double kSlips[] = {10, 100, 1000, 0.1, 0.01, 0.001, -1};
  static constexpr Index kStories = 10;

  Mixture mixture;
  Family family = kReal;
  Values true_logits;    // the law's own logit that has each share of the sound targets below it
  Values needed_logits;  // of the coverage to ask for, where an end takes in a whole tied value
  double first_level = 0, last_level = 0;     // the range of the predictions, in v
  double low = -kInfinity, high = kInfinity;  // of the quantiles, in y
  bool whole = false;                         // the sound targets are whole numbers
  Values story_shares;                        // of the wrong targets
  Values codes;            // placeholders that are too rare to be atoms, and are only named as such
  double deviation = 0;    // of the sound rows' errors, from their median size, in y
  double sensitivity = 0;  // the share of copied values that would be flagged

  // From rows that `mixture` may or may not have been fitted to. New rows' errors are `optimism`
  // times theirs.
  static Model of(const Runtime& runtime, Mixture mixture, const Targets& targets,
                  const Forecasts& forecasts, double optimism);

  // Throws std::invalid_argument if a value is missing or out of range.
  static Model from_state(const State& state);
  State state() const;

  // The probability that the target is wrong in each way.
  Causes causes(const Scales& scales, const Forecast& forecast, double y) const;
  // The share for which the quantiles on either side hold this share of the sound targets.
  double lower_share(double coverage) const;

 private:
  std::array<double, kStories> story_chances(const Row& row, const Forecast& forecast,
                                             double y) const;
  void learn_stories(const Targets& targets, const Forecasts& forecasts,
                     const std::vector<Row>& rows, const Values& doubts);
  void calibrate(const Targets& targets, const std::vector<Row>& rows, const Values& sound);
};

// One quantile of the sound targets. It is exact on a grid of means and widenings, and bilinear
// between them, so that a few ONNX operators can compute it. Such quantiles never cross.
class Quantile {
 public:
  // It tabulates the grid if that pays for this many rows.
  Quantile(const Model& model, double share, Index rows);

  double at(const Forecast& forecast) const;

  Values means, widenings;
  Values table;  // means x widenings

 private:
  double exact(Index mean, Index widening) const;

  const Model& model_;
  double logit_;
};

}  // namespace robustelm::errors

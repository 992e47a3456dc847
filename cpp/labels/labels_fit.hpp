// Learns how scores turn into probabilities and how labels go wrong, from the scores of a model
// that hasn't seen the labels.
#pragma once

#include "labels/labels.hpp"

namespace robustelm {

struct Calibration {
  double scale = 1;
  Vector bias;       // for each output
  Matrix confusion;  // true class x label; each row sums to 1
  double cost = 0;   // minus the log-likelihood, for each unit of weight

  // That of scores which need none, and of labels that are all right.
  static Calibration none(const Labels& labels);

  // From outputs x rows.
  Matrix of(const Matrix& scores) const { return (scale * scores).colwise() + bias; }
  Matrix probabilities(const Matrix& scores) const { return class_probabilities(of(scores)); }
};

// A floor of a few wrong labels in a hundred could as well be true exceptions. A model should
// leave room for those, and a review should list them.
enum class FewErrors { taken_as_true, doubted };

// `before` is the confusion that earlier scores showed.
Calibration calibrate(const Matrix& scores, const Labels& labels, const Matrix& before,
                      FewErrors few);

// The same for errors that are known.
Calibration rescaled(const Matrix& scores, const Labels& labels, const Matrix& confusion);

}  // namespace robustelm

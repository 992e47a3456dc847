// The likelihood of labels of which some are wrong.
//
// A row's true class is k with the probability p = softmax(logits). A row of class k is then
// labelled j with the probability confusion(k, j). Matrices of rows are classes x rows.
#pragma once

#include <optional>
#include <vector>

#include "runtime/random.hpp"
#include "runtime/types.hpp"

namespace robustelm {

struct Labels {
  Index classes;
  std::vector<Index> codes;  // from 0 to classes - 1
  Vector weights;            // those that aren't 0 have a mean of about 1

  // What the caller knows.
  std::vector<bool> verified = {};         // whether each label is right; may be empty
  std::optional<double> error_share = {};  // expected of all labels

  // From a column of codes.
  static Labels of(Index classes, const Eigen::Ref<const Matrix>& codes, Vector weights);

  Index rows() const { return weights.size(); }
  // Two classes need one score: the log-odds of the second.
  Index outputs() const { return classes == 2 ? 1 : classes; }
  // The weight of each label.
  Vector totals() const;
  Labels take(const std::vector<Index>& rows) const;
};

// Each class's probability, from scores of outputs x rows.
Matrix class_probabilities(const Matrix& scores);

// Turns those into the probabilities once the labels are known too. Returns each label's own.
Vector condition_on_labels(Matrix& probabilities, const Labels& labels, const Matrix& confusion);

// Newton's weights are curvatures in units of the greatest that a logit can have, a quarter.
inline constexpr double kPerCurvature = 4;

// A Newton step as least squares with one weight for each row: a score's target is the score plus
// its pull over the row's weight.
struct LabelSlopes {
  Matrix pulls;  // outputs x rows
  Vector weights;

  // The labels' own weights are left out.
  static LabelSlopes of(const Matrix& scores, const Labels& labels, const Matrix& confusion);
};

}  // namespace robustelm

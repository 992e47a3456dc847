// The classifier's cell layer: Newton's steps on the labels' likelihood, in every fold at once.
#pragma once

#include "auto/classifier_smooth.hpp"

namespace robustelm {

class CellClassifier {
 public:
  // The cells add to this `share` of the smooth scores, and to the rest of their mean. All
  // references must outlive the object.
  CellClassifier(const TrainingRows& rows, const Labels& labels, const BinnedTable& table,
                 const SmoothScores& smooth, double share, const CellOptions& options,
                 Random& random);

  // Adds a few blocks. False if no more should follow.
  bool grow(const Matrix& confusion);
  Index rounds() const { return fit_.rounds(); }
  double share_done() const { return fit_.share_done(); }

  // Each row's scores in the fold that hasn't seen it, as outputs x rows.
  Matrix left_out() const { return base_ + fit_.left_out(); }

  struct Result {
    CellLayer layer;  // up to the round with the least error
    Vector bias;      // what the cells add to, beside the share of the smooth scores
    Matrix left_out;
    double shortfall;  // the mean log-likelihood by which new rows will fall short of those
  };
  Result finish();

 private:
  // For some rows: sets the odds of each class in each fold, as classes x count.
  void find_odds(Index begin, Index count, Lanes* odds);
  void linearise(const Eigen::MatrixXf& confusion, Index begin, Index count, const Lanes* odds);
  Lanes* targets(Index output) { return targets_.data() + output * rows_.count(); }

  const TrainingRows& rows_;
  const Labels& labels_;
  const Vector bias_;
  const Matrix base_;  // the left-out scores before any cell
  const std::vector<CodedColumn> coded_;
  CellFit fit_;
  Buffer<Lanes> targets_;  // outputs x rows: each fold's scores less the base, plus its residual
};

}  // namespace robustelm

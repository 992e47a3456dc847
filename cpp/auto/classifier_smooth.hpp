// The classifier's smooth layer: a ridge regression on the logits, by Newton's steps.
//
// All classes share one weight for each row, and so one Gram matrix. Each step starts from the
// scores that the last gave each row without seeing it, so no label vouches for itself.
#pragma once

#include "auto/classifier_options.hpp"
#include "auto/evidence.hpp"
#include "auto/training_rows.hpp"
#include "likelihood/labels_fit.hpp"

namespace robustelm {

// Every row's scores, for the cells to start from.
struct SmoothScores {
  Matrix left_out;  // outputs x rows: by the fit without the row's fold
  Matrix shifts;    // rows x (outputs x folds): from that to the fit without each other fold
  Matrix confusion;
};

class SmoothClassifier {
 public:
  // On the sample, with all that the request leaves open about the layers chosen. All references
  // must outlive the object. `labels` are those of `rows`.
  static SmoothClassifier chosen(const TrainingRows& rows, const Labels& labels,
                                 const FitOptions& request, const ClassifierOptions& options,
                                 Random& random);

  // The last steps, on many rows. Sets the network, coefficients, penalties and posterior of `fit`.
  SmoothScores finish(Fit& fit);

  // Minus the mean log-likelihood of the left-out labels, after each step.
  const std::vector<double>& costs() const { return costs_; }

 private:
  SmoothClassifier(const TrainingRows& rows, const Labels& labels, const FitOptions& request,
                   const ClassifierOptions& options, Random& random);

  void search_nodes();
  void draw_layers(const std::vector<Index>& widths, double scale);
  void weigh_labels();
  void linearise();
  void step(const Design& design);
  Problem problem(const Design& design) const;
  Design sample_design() const;
  Matrix scores_of_all_rows(const Matrix& coef) const;

  const TrainingRows& rows_;
  const Labels& all_labels_;
  const FitOptions& request_;
  const ClassifierOptions& options_;
  Random& random_;
  const Precision precision_;
  bool is_least_squares_ = false;
  Network network_;
  Prior prior_;
  Matrix confusion_;

  // Of the rows that are being fitted.
  Labels labels_;
  Matrix scores_;   // outputs x rows: left out, and calibrated
  Matrix targets_;  // rows x outputs: where a Newton step would move the scores
  Vector weights_;
  EvidenceFit last_;  // its coefficients and left-out residuals are calibrated too
  Vector last_weights_;
  std::vector<double> costs_;
};

}  // namespace robustelm

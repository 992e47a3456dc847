// All that the search, the smooth fit and the cells know of the target.
//
// They give it scores, each from a fit that hasn't seen the row. It gives them working rows: a
// least-squares problem whose solution is a better score. At the end it gives its conclusion.
#pragma once

#include "errors/evaluator.hpp"
#include "errors/working.hpp"
#include "objective/training_rows.hpp"
#include "solvers/robust_ridge.hpp"

namespace robustelm {

// What decides how Auto spends its time on a kind of target.
struct TargetTraits {
  Index outputs;             // scores in a row
  bool coarse;               // a target says little about its score, as a label does
  double telling_share = 1;  // of the rows: small if nearly all have one label
};

struct ObjectiveOptions {
  Index survey_rows, survey_width;  // the family is chosen on a small random layer
  Index judged_rows;                // that the error model learns from
};

// score -> scale * score + bias. An empty bias is 0.
struct Rescaling {
  double scale = 1;
  Vector bias;

  // To coefficients.
  void apply(Matrix& coef) const;
  // To scores, as outputs x rows.
  void apply_to_scores(Matrix& scores) const;
};

// The cells' least-squares problem, in every fold at once. Each is outputs x rows. The cells take
// what they add to a fold's score off its residual, so the residuals show how the folds differ.
struct FoldRows {
  Lanes* residuals;
  float* weights;
  Vector units;  // of each output's residuals
};

// A cell layer for something other than the scores.
struct SideLayer {
  enum Kind { cautious, coarse };
  CellLayer layer;
  Matrix left_out;  // outputs x rows
  double optimism;  // new rows' errors over those that `left_out` leaves
};
// Fits one to targets of about size 1, with weights. Both are outputs x rows.
using FitSideLayer = Callback<SideLayer(const Matrix&, const Matrix&, SideLayer::Kind)>;

// Each training row, as judged by a fit that hasn't seen it.
struct Verdicts {
  Matrix means, widenings;  // rows x outputs
  Doubts doubts;
};

struct Conclusion {
  Rescaling rescaling;      // that the model's scores still need
  std::vector<Link> links;  // from a score to a prediction; empty if there is none
  double outlier_share = 0;
  // For amounts.
  std::optional<AutoErrors> errors;
  Verdicts rows;
  // For labels.
  Matrix confusion;      // true class x label
  Matrix probabilities;  // rows x classes
};

// The members are called in this order. Those with a body may be left as they are.
class Objective {
 public:
  // `rows` and `request` must outlive it.
  Objective(const TrainingRows& rows, const FitOptions& request, Index outputs);
  virtual ~Objective() = default;

  // A first look at the targets. `bare` has the scaling, and no layers yet. `strays` is 1 for each
  // sampled row whose inputs are no guide.
  virtual void survey(const Network& /*bare*/, const Vector& /*strays*/) {}

  // A robust ridge on the sample, about to fit the features of `network`. A `plain` one is for very
  // many random nodes, and should weigh the rows evenly.
  virtual std::unique_ptr<RobustRidge> on_sample(const Network& network, bool plain) = 0;
  // Takes the one that won the search, and may correct it. It sets `centres` and `scales`.
  virtual void accept(const Network& /*network*/, RobustRidge& /*found*/) {}
  // Starts the error model, once `scores` has the search's for all rows.
  virtual void start(const RobustRidge& /*found*/) {}

  // At `scores`, for each output.
  virtual std::vector<WorkingRows> working() = 0;
  // The same for the cells. Each fold's residual differs from that of the row's own as its score
  // does.
  virtual void linearise(FoldRows folds);
  // Whether it reads the scores off the folds' residuals, so that `scores` may be out of date.
  virtual bool follows_folds() const { return false; }
  // Whether it needs doing again as the scores move, even if the beliefs stay.
  virtual bool is_curved() const { return true; }

  // Learns the error model anew from `scores`, which may have `moved` far, and sets `cost`.
  // Returns the rescaling under which it did so.
  virtual Rescaling refit(bool moved) = 0;
  // Before the cells and after them: a chance to learn other things about the targets by cells.
  virtual void learn_noise(FitSideLayer /*fit*/, bool /*cells_follow*/) {}
  // How far to go from the `smooth` scores toward `scores`, which have the cells, from 0 to 1.
  // New rows' errors are `optimism` times those of these.
  virtual double cell_share(const Matrix& /*smooth*/, double /*optimism*/) { return 1; }

  virtual Conclusion conclude(double optimism) = 0;

  Matrix scores;           // outputs x rows, each from a fit that hasn't seen the row
  Vector leverages;        // the smooth fit's variance at each row, over the noise's
  Vector centres, scales;  // ridges are fitted to (score - centre) / scale
  Precision precision;     // that the search's features need
  double cost = 0;         // minus the log-likelihood of a row, on average
  double doubted = 0;      // the share of rows whose weights may change much as the scores improve

 protected:
  const TrainingRows& rows_;
  const FitOptions& request_;
};

// One for each kind of target. All references must outlive it.
std::unique_ptr<Objective> amounts_objective(const TrainingRows& rows, const FitOptions& request,
                                             const ObjectiveOptions& options, Random& random);
std::unique_ptr<Objective> labels_objective(const TrainingRows& rows, const FitOptions& request,
                                            const ObjectiveOptions& options, Random& random);

// Of the kind that `request` asks for, with so many columns of targets.
TargetTraits traits_of(const FitOptions& request, Index target_columns);
// The same, from the targets themselves.
TargetTraits traits_of(const FitOptions& request, const Eigen::Ref<const Matrix>& targets);
std::unique_ptr<Objective> objective_for(const TrainingRows& rows, const FitOptions& request,
                                         const ObjectiveOptions& options, Random& random);

}  // namespace robustelm

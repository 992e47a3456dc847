// The objective for labels, which learns how they go wrong.
//
//   probability of each true class = softmax(scores)
#include <numeric>

#include "kernels/label_lanes.hpp"
#include "labels/labels_fit.hpp"
#include "objective/objective.hpp"

namespace robustelm {
namespace {

// Least squares on one-hot labels of this size gives scores of about the size of logits.
constexpr double kOneHotSize = 8, kLeastLabelBelief = 1e-3;
// The last calibration sees this many times the rows that those on the way do.
constexpr Index kFinalRowsFactor = 16;
// The weights of the cells' opinion against the smooth layer's own, and how much of its shortfall
// counts: the mean of the folds is better than each one is.
constexpr double kCellShares[] = {0, 0.25, 0.5, 0.7, 0.85, 1}, kCountedShortfall = 0.4;
// The log-likelihood, over all rows, that cells can gain by chance.
constexpr double kPriceOfCells = 6;
constexpr Index kLinearisedRows = 128;
// No row asks the cells for a longer step than this, and none counts as flatter than that.
constexpr float kLongestCellStep = 8, kLeastCellCurvature = 0.002f;

Labels labels_of(const TrainingRows& rows, const FitOptions& request) {
  Labels labels = Labels::of(request.classes, rows.targets, rows.weights);
  labels.verified.assign(rows.verified.begin(), rows.verified.end());
  labels.error_share = request.error_share;
  return labels;
}

// On at most `count` of the rows.
Calibration calibrated(const Matrix& scores, const Labels& labels, const Matrix& confusion,
                       Index count, FewErrors few, Random& random) {
  const std::vector<Index> judged = spread_rows(labels.rows(), count, random);
  return calibrate(scores(Eigen::indexing::all, judged), labels.take(judged), confusion, few);
}

// Newton's steps on the logits. All classes share one weight for each row, and so one Gram matrix.
class LabelRidge : public RobustRidge {
 public:
  LabelRidge(Labels labels, bool intercept, bool plain)
      : RobustRidge(intercept, 1),
        confusion(Calibration::none(labels).confusion),
        labels_(std::move(labels)),
        plain_(plain) {
    Vector logits = (labels_.totals().array() + 0.5).log();
    logits.array() -= labels_.classes == 2 ? logits[0] : logits.mean();
    linearise(logits.tail(labels_.outputs()).replicate(1, labels_.rows()));
  }

  std::unique_ptr<RobustRidge> clone() const override {
    return std::make_unique<LabelRidge>(*this);
  }
  double sound_rows() const override { return labels_.rows(); }

  Matrix confusion;

 private:
  double reweigh() override {
    const Calibration found =
        calibrate(scores.transpose(), labels_, confusion, FewErrors::taken_as_true);
    confusion = found.confusion;
    Rescaling{found.scale, found.bias}.apply(last.fit.coef);
    linearise(found.of(scores.transpose()));
    last.left_out.values = targets - scores;
    return found.cost * labels_.rows();
  }

  void linearise(const Matrix& logits) {
    scores = logits.transpose();
    if (plain_) return weigh_labels(logits);
    const LabelSlopes slopes = LabelSlopes::of(logits, labels_, confusion);
    targets = (logits + slopes.pulls * slopes.weights.cwiseInverse().asDiagonal()).transpose();
    weights = slopes.weights.cwiseProduct(labels_.weights);
  }

  // Labels as they are, each weighted by the belief in it. Newton's weights would spend a wide
  // layer on the doubtful rows.
  void weigh_labels(const Matrix& logits) {
    Matrix beliefs = class_probabilities(logits);
    condition_on_labels(beliefs, labels_, confusion);
    Matrix one_hot = Matrix::Constant(labels_.rows(), labels_.classes, -kOneHotSize / 2);
    weights = labels_.weights;
    for (Index i = 0; i < labels_.rows(); ++i) {
      one_hot(i, labels_.codes[i]) = kOneHotSize / 2;
      weights[i] *= std::max(beliefs(labels_.codes[i], i), kLeastLabelBelief);
    }
    targets = one_hot.rightCols(labels_.outputs());
  }

  Labels labels_;
  bool plain_;

  friend class LabelsObjective;
};

class LabelsObjective : public Objective {
 public:
  LabelsObjective(const TrainingRows& rows, const FitOptions& request,
                  const ObjectiveOptions& options, Random& random)
      : Objective(rows, request, traits_of(request, 1).outputs),
        labels_(labels_of(rows, request)),
        judged_rows_(options.judged_rows),
        random_(random) {}

  std::unique_ptr<RobustRidge> on_sample(const Network&, bool plain) override {
    return std::make_unique<LabelRidge>(labels_.take(rows_.sampled), request_.intercept, plain);
  }

  void start(const RobustRidge& found) override {
    const auto& ridge = static_cast<const LabelRidge&>(found);
    confusion_ = ridge.confusion;
    plain_ = ridge.plain_;
  }

  std::vector<WorkingRows> working() override {
    LabelRidge ridge(labels_, true, plain_);
    ridge.confusion = confusion_;
    ridge.linearise(scores);
    std::vector<WorkingRows> all;
    for (Index k = 0; k < labels_.outputs(); ++k) {
      all.push_back({ridge.targets.col(k) - ridge.scores.col(k),
                     ridge.weights.cwiseQuotient(labels_.weights.cwiseMax(1e-300))});
    }
    return all;
  }

  // Each fold pulls with the gradient at its own scores. They share the curvature of the fold that
  // hasn't seen the row.
  void linearise(FoldRows folds) override {
    if (!fold_targets_) {
      fold_codes_ = labels_.codes;
      for (std::size_t i = 0; i < labels_.verified.size(); ++i) {
        fold_codes_[i] += labels_.verified[i] * labels_.classes;
      }
      fold_targets_.emplace(scores.size());
      for (Index at = 0; at < scores.size(); ++at) {
        const float own = folds.residuals[at][rows_.folds[at % rows_.count()]];
        fold_targets_->data()[at] = static_cast<float>(scores.data()[at] + own) - Lanes{};
      }
    }
    // A verified label has a code of its own, which only its class can give.
    const Index classes = labels_.classes;
    Eigen::MatrixXf rates(classes, 2 * classes);
    rates.leftCols(classes) = confusion_.cast<float>();
    rates.rightCols(classes).setIdentity();
    const Blocks blocks{rows_.count(), kLinearisedRows};
    const int threads = rows_.runtime.threads_for(blocks.count(), 400.0 * scores.size());
    const PerThread<Lanes> scratch(threads, (labels_.classes + 2) * kLinearisedRows);
    std::vector<double> squares(blocks.count());
    rows_.runtime.run(threads, blocks.count(), [&](Index block, int thread) {
      const Index begin = blocks.begin(block);
      squares[block] = LabelLanes{labels_.classes,     rows_.count(),       blocks.length(block),
                                  &fold_codes_[begin], &rows_.folds[begin], &labels_.weights[begin],
                                  rates.data(),        kLongestCellStep,    kLeastCellCurvature,
                                  kPerCurvature}
                           .linearise(fold_targets_->data() + begin, folds.residuals + begin,
                                      folds.weights + begin, scratch[thread]);
    });
    // Over kPerCurvature, half of the weighted squares is the log-likelihood that there is to gain.
    to_gain_ = std::accumulate(squares.begin(), squares.end(), 0.0) /
               (2 * kPerCurvature * labels_.weights.sum());
  }

  bool follows_folds() const override { return true; }

  Rescaling refit(bool) override { return calibrate_on(judged_rows_); }

  double cell_share(const Matrix& smooth, double optimism) override {
    fold_targets_.reset();
    std::vector<Index> judged = spread_rows(labels_.rows(), judged_rows_, random_);
    // Of blocked folds, the even ones have chosen the cells' questions.
    const auto others = std::stable_partition(judged.begin(), judged.end(),
                                              [&](Index row) { return rows_.folds[row] % 2 == 1; });
    if (rows_.blocked && others != judged.begin()) judged.erase(others, judged.end());
    const Labels labels = labels_.take(judged);
    const Matrix start = smooth(Eigen::indexing::all, judged),
                 way = scores(Eigen::indexing::all, judged) - start;
    const double shortfall = 2 * std::log(optimism) * to_gain_;
    double best = 0, least = kInfinity;
    for (const double share : kCellShares) {
      rows_.runtime.poll();
      const double trial = rescaled(start + share * way, labels, confusion_).cost +
                           share * (kCountedShortfall * shortfall + kPriceOfCells / labels_.rows());
      if (trial >= least) break;
      least = trial, best = share;
    }
    return best;
  }

  Conclusion conclude(double) override {
    const Index count = kFinalRowsFactor * judged_rows_;
    const Calibration doubting =
        calibrated(scores, labels_, confusion_, count, FewErrors::doubted, random_);
    Conclusion conclusion;
    conclusion.rescaling = calibrate_on(count);
    conclusion.confusion = doubting.confusion;
    conclusion.probabilities = rows_.for_caller(doubting.probabilities(scores).transpose());
    return conclusion;
  }

 private:
  Rescaling calibrate_on(Index count) {
    const Calibration found =
        calibrated(scores, labels_, confusion_, count, FewErrors::taken_as_true, random_);
    confusion_ = found.confusion;
    cost = found.cost;
    return {found.scale, found.bias};
  }

  const Labels labels_;
  const Index judged_rows_;
  Random& random_;
  Matrix confusion_;
  bool plain_ = false;
  std::optional<Buffer<Lanes>>
      fold_targets_;  // outputs x rows: each fold's score plus its residual
  std::vector<Index> fold_codes_;
  double to_gain_ = 0;
};

}  // namespace

std::unique_ptr<Objective> labels_objective(const TrainingRows& rows, const FitOptions& request,
                                            const ObjectiveOptions& options, Random& random) {
  return std::make_unique<LabelsObjective>(rows, request, options, random);
}

}  // namespace robustelm

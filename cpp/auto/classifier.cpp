#include "auto/classifier.hpp"

#include "auto/classifier_cells.hpp"
#include "auto/classifier_smooth.hpp"
#include "auto/steps.hpp"

namespace robustelm {
namespace {

// The last calibration sees this many times the rows that those on the way do.
constexpr Index kFinalRowsFactor = 16;
// The cells start from this share of the smooth scores. From all of them they would mostly mend the
// ripples that smooth nodes leave around a step; from little, they make a second opinion.
constexpr double kSmoothShare = 0.3;
// The weights of that opinion against the smooth layer's own, and how much of its shortfall counts:
// the mean of the folds is better than each one is.
constexpr double kCellShares[] = {0, 0.25, 0.5, 0.7, 0.85, 1}, kCountedShortfall = 0.4;
// The errors are learnt anew after this many rounds of cells, and then ever more rarely.
constexpr Index kFirstRevision = 8, kRevisionGrowth = 3;
constexpr Index kScratchBytesPerSampleRow = 32 << 10;

// A row's first copy has the weight of all, or they would count as that much evidence.
Vector merged_weights(const TrainingRows& rows) {
  if (rows.firsts.empty()) return rows.weights;
  Vector weights = Vector::Zero(rows.count());
  for (Index i = 0; i < rows.count(); ++i) weights[rows.firsts[i]] += rows.weights[i];
  return weights * ((weights.array() > 0).count() / weights.sum());
}

class ClassifierFit {
 public:
  ClassifierFit(const Runtime& runtime, const Data& data, Index classes, const FitOptions& request)
      : request_(request),
        steps_(runtime, request, result_.fit.trace),
        random_(request.seed),
        rows_(runtime, data, request,
              ClassifierOptions::of(request, data.inputs.rows, 1, 1).sample_rows, random_),
        labels_(Labels::of(classes, rows_.targets, merged_weights(rows_))),
        options_(ClassifierOptions::of(request, (labels_.weights.array() > 0).count(),
                                       data.inputs.columns, labels_.outputs())) {
    keep_freed_memory(rows_.sample.rows() * kScratchBytesPerSampleRow);
  }

  Classification run() {
    steps_.finish("sample", 0.03);
    SmoothClassifier smooth = SmoothClassifier::chosen(rows_, labels_, request_, options_, random_);
    steps_.finish("search", 0.3);
    const SmoothScores scores = smooth.finish(result_.fit);
    costs_ = smooth.costs();
    result_.confusion = scores.confusion;
    steps_.finish("smooth", 0.4);
    const Matrix left_out = fit_cells(scores);
    steps_.finish("cells", 0.95);
    judge_rows(left_out);
    steps_.finish("judge", 1);
    return std::move(result_);
  }

 private:
  // On some of the rows.
  Calibration calibrated(const Matrix& scores, Index rows, FewErrors few) {
    const std::vector<Index> judged = labels_.some_rows(rows, random_);
    return calibrate(scores(Eigen::indexing::all, judged), labels_.take(judged), result_.confusion,
                     few);
  }

  CellClassifier::Result grow_cells(const SmoothScores& smooth) {
    const BinnedTable table = rows_.binned(result_.fit.network, result_.fit.coef, random_);
    CellClassifier cells(rows_, labels_, table, smooth, kSmoothShare, options_.cells, random_);
    for (Index due = kFirstRevision; cells.grow(result_.confusion);) {
      steps_.report(0.4 + 0.55 * cells.share_done());
      if (cells.rounds() < due) continue;
      const Calibration found =
          calibrated(cells.left_out(), options_.judged_rows, FewErrors::taken_as_true);
      result_.confusion = found.confusion;
      costs_.push_back(found.cost);
      due *= kRevisionGrowth;
    }
    return cells.finish();
  }

  double best_share(const Matrix& smooth, const CellClassifier::Result& cells) {
    const std::vector<Index> judged = labels_.some_rows(options_.judged_rows, random_);
    const Labels labels = labels_.take(judged);
    const Matrix start = smooth(Eigen::indexing::all, judged),
                 way = cells.left_out(Eigen::indexing::all, judged) - start;
    double best = 0, least = kInfinity;
    for (const double share : kCellShares) {
      rows_.runtime.poll();
      const double cost = rescaled(start + share * way, labels, result_.confusion).cost +
                          share * kCountedShortfall * cells.shortfall;
      if (cost >= least) break;
      least = cost, best = share;
    }
    return best;
  }

  // Returns the scores of the rows left out.
  Matrix fit_cells(const SmoothScores& smooth) {
    Fit& fit = result_.fit;
    const Index outputs = labels_.outputs();
    fit.head = {{}, {}, Vector::Ones(outputs), std::vector<Link>(outputs)};
    if (options_.cells.most_blocks == 0) return smooth.left_out;
    CellClassifier::Result cells = grow_cells(smooth);
    const double share = best_share(smooth.left_out, cells);
    if (share == 0) return smooth.left_out;
    fit.coef *= 1 - share * (1 - kSmoothShare);
    fit.coef.rightCols(1) += share * cells.bias;
    fit.head->units *= share;
    fit.head->cells = std::move(cells.layer);
    return (1 - share) * smooth.left_out + share * cells.left_out;
  }

  void judge_rows(const Matrix& scores) {
    Fit& fit = result_.fit;
    const Index rows = kFinalRowsFactor * options_.judged_rows;
    Calibration calibration = calibrated(scores, rows, FewErrors::taken_as_true);
    costs_.push_back(calibration.cost);
    fit.coef *= calibration.scale;
    fit.coef.rightCols(1) += calibration.bias;
    fit.head->units *= calibration.scale;
    fit.head->guide = fit.coef;  // no cell asks about it
    fit.objective = Eigen::Map<const Vector>(costs_.data(), costs_.size());

    calibration = calibrated(scores, rows, FewErrors::doubted);
    result_.probabilities = rows_.for_caller(calibration.probabilities(scores).transpose());
    result_.confusion = calibration.confusion;
  }

  Classification result_;  // first, so that its trace starts before anything else
  const FitOptions& request_;
  const Steps steps_;
  Random random_;
  const TrainingRows rows_;
  const Labels labels_;
  const ClassifierOptions options_;
  std::vector<double> costs_;
};

}  // namespace

Classification classify(const Runtime& runtime, const Data& data, Index classes,
                        const FitOptions& options) {
  return ClassifierFit(runtime, data, classes, options).run();
}

}  // namespace robustelm

#include "auto/smooth_layer.hpp"

#include "auto/link_bounds.hpp"
#include "auto/robust_line.hpp"
#include "data/bulk.hpp"
#include "data/guarded_scaling.hpp"

namespace robustelm {
namespace {

// Features are float32 if the rows are this many, and the noise is this share of the scores' reach.
constexpr Index kLeastFloat32Rows = 1000;
constexpr double kLeastFloat32Noise = 1e-3;
// Where the survey has found this share of errors, its beliefs are worth a start of their own.
constexpr double kManyErrors = 0.05;
// An atom that is sound in less than this share of the rows at any level is only a placeholder.
constexpr double kRarelySound = 0.05;
// Further steps follow while the mean residual is this share of their size.
constexpr double kToleratedBias = 0.03;
constexpr int kMostSmoothSteps = 3;
// With this many times more rows than the fit has seen, no fold makes a difference to it.
constexpr Index kMostRowsPerFitted = 4;

// Among the rows that are fitted, the first copy of a row stands in for all its copies, so that
// they are left out together.
class StandIns {
 public:
  StandIns(const TrainingRows& rows, const std::vector<Index>& fitted)
      : firsts_(rows.firsts), places_(rows.count(), -1) {
    for (Index i = static_cast<Index>(fitted.size()) - 1; i >= 0; --i)
      places_[first(fitted[i])] = i;
  }

  // Its place among the fitted rows, or -1 if the fit has no copy of the row.
  Index of(Index row) const { return places_[first(row)]; }

 private:
  Index first(Index row) const { return firsts_.empty() ? row : firsts_[row]; }

  const std::vector<Index>& firsts_;
  std::vector<Index> places_;
};

}  // namespace

SmoothLayer::SmoothLayer(const TrainingRows& rows, const FitOptions& request,
                         const AutoOptions& options, Network bare, std::vector<Output>& outputs,
                         Random& random)
    : network(std::move(bare)),
      rows_(rows),
      request_(request),
      options_(options),
      outputs_(outputs),
      random_(random),
      precision_(request.precision) {}

Matrix SmoothLayer::apply(const Matrix& coefficients) const {
  return predict_matrix(rows_.runtime, make_predictor(network, coefficients, precision_),
                        rows_.inputs);
}

void SmoothLayer::search(const Network& surveyed) {
  // Each output is measured in its own noise, or one in large units would swamp the others.
  Sample sample = rows_.sample;
  Vector suspects = strays_ = lone_strays(sample.inputs, network.scaling);
  Vector units = Vector::Ones(outputs());
  for (Index k = 0; k < outputs(); ++k) {
    const Output& output = outputs_[k];
    const Array y = sample.targets.col(k);
    for (const Atom& atom : output.errors.atoms) {
      if (atom.placeholder > 0 && atom.rates.maxCoeff() < kRarelySound)
        suspects = (y == atom.value).select(1.0, suspects);
    }
    if (outputs() > 1) units[k] = output.noise;
    sample.targets.col(k) =
        (scores_of(output.link, y) / units[k]).max(-State::kLargest).min(State::kLargest);
  }
  const double reach = TargetFrame::of(sample.targets, sample.weights, true).reach;
  if (request_.hidden && sample.rows() >= kLeastFloat32Rows &&
      outputs_[0].noise / units[0] > kLeastFloat32Noise * reach) {
    precision_ = Precision::float32;
  }

  Pilot pilot(rows_.runtime, std::move(sample), request_.intercept, precision_);
  pilot.suspects = std::move(suspects);
  Search found = request_.hidden
                     ? choose_layers(pilot, network, *request_.hidden, options_, random_)
                     : keep_network(pilot, network);
  network = std::move(found.network);
  if (request_.hidden && network.direct) resist_far_rows(pilot, network, found.mixture);
  optimism = 1 + (found.optimism - 1) * rows_.sample.rows() / rows_.count();
  adopt(pilot, found.mixture, units, surveyed);
}

// Every row gets a score from the search, and the error models start from its beliefs.
void SmoothLayer::adopt(const Pilot& pilot, const MixtureFit& mixture, const Vector& units,
                        const Network& surveyed) {
  prior_ = mixture.prior;
  const TargetScale scale = pilot.frame.scale();
  centres_ = scale.centre.cwiseProduct(units);
  scales = scale.unit * units;

  const Matrix left_out = pilot.targets.values - mixture.last.left_out.values;
  const Matrix scores = rows_.sample.complete() ? left_out : apply(mixture.last.fit.coef);
  for (Index k = 0; k < outputs(); ++k) {
    rows_.runtime.poll();
    Output& output = outputs_[k];
    const Array distances =
        (scores_of(output.link, output.y) / units[k] - pilot.frame.median[k]).abs();
    output.plausible = (distances <= kWildGap * pilot.frame.reach).cast<double>();
    output.scores = scores.col(k);
    output.scores(rows_.sampled) = left_out.col(k);
    output.scores = centres_[k] + scales[k] * output.scores;
    output.leverages(rows_.sampled) = mixture.last.left_out.leverages;
    output.beliefs(rows_.sampled) = mixture.noise().beliefs();
    output.start_errors(rows_.sampled, surveyed_beliefs(output, surveyed));
    output.believe(rows_.runtime);
    if (request_.hidden && request_.intercept) bound_link(output, rows_.sampled);
  }
}

// In the sample's rows; empty if the survey found few errors.
Array SmoothLayer::surveyed_beliefs(const Output& output, const Network& surveyed) const {
  if (output.errors.error_share() < kManyErrors) return {};
  const AnyPredictor predictor = make_predictor(surveyed, output.coef, Precision::float64);
  Forecast forecast = output.forecast(rows_.sampled);
  forecast.mean =
      means_of(output.link, predict_matrix(rows_.runtime, predictor, rows_.sample.view()).col(0));
  return output.errors.beliefs(rows_.runtime, forecast, output.y(rows_.sampled));
}

// A step through a link, or one that changes the beliefs, goes only part of the way.
bool SmoothLayer::is_biased() const {
  return std::any_of(outputs_.begin(), outputs_.end(), [&](const Output& output) {
    const WorkingRows working = output.working();
    const Array weights = output.weights * working.weights;
    const Array sizes = working.residuals / (working.residuals.abs().maxCoeff() + 1e-300);
    const double tolerated = std::max(kToleratedBias, 1 / std::sqrt(weights.sum()));
    return std::abs((weights * sizes).sum()) >
           tolerated * std::sqrt((weights * sizes.square()).sum() * weights.sum());
  });
}

void SmoothLayer::fit(const std::vector<Index>& judged, Callback<void()> after_step) {
  const std::vector<Index> fitted = spread_rows(rows_.count(), options_.smooth_rows, random_);
  const Index count = static_cast<Index>(fitted.size());
  const bool has_cells = options_.cells.most_blocks > 0, has_all = count == rows_.count();
  // Without cells this fit is the whole model, and is as exact as the caller asked for.
  if (!has_cells) precision_ = request_.precision;
  const Design design = rows_.design(network, fitted, precision_);
  const StandIns stand_ins(rows_, fitted);

  EvidenceFit last;
  Vector weights;
  for (int step = 0; step < options_.smooth_steps || (step < kMostSmoothSteps && is_biased());
       ++step) {
    Matrix targets(count, outputs());
    trust = Vector::Constant(rows_.count(), kInfinity);
    for (Index k = 0; k < outputs(); ++k) {
      const WorkingRows working = outputs_[k].working();
      targets.col(k) = ((outputs_[k].scores + working.residuals)(fitted)-centres_[k]) / scales[k];
      trust = trust.cwiseMin(working.weights.matrix());
    }
    trust(rows_.sampled).array() *= 1 - strays_.array();
    if (!(trust(fitted).maxCoeff() > 0)) trust.setOnes();
    weights = Vector::Zero(count);
    for (const Index row : fitted) weights[stand_ins.of(row)] += rows_.weights[row] * trust[row];
    last = fit_by_evidence({design, targets, weights, request_.intercept, 1}, weights, prior_);

    guides = has_all ? last.fit.fitted : apply(last.fit.coef);
    const double usual_leverage = last.freedom.sum() / count;
    for (Index k = 0; k < outputs(); ++k) {
      rows_.runtime.poll();
      Output& output = outputs_[k];
      for (Index row = 0; row < rows_.count(); ++row) {
        const Index i = stand_ins.of(row);
        const double score = i < 0 ? guides(row, k) : targets(i, k) - last.left_out.values(i, k);
        output.scores[row] = centres_[k] + scales[k] * score;
        output.leverages[row] = i < 0 ? usual_leverage : last.left_out.leverages[i];
      }
      output.revise_errors(judged, true);
      output.believe(rows_.runtime);
    }
    after_step();
  }

  if (has_cells && rows_.count() <= kMostRowsPerFitted * count) {
    Folds folds;
    for (const Index row : fitted) folds.push_back(rows_.folds[row]);
    const Matrix changes = changes_without_folds(design, weights, last, folds);
    fold_changes = has_all ? design.fitted(changes) : apply(changes);
    for (Index k = 0; k < outputs(); ++k) fold_changes.middleCols(k * kFolds, kFolds) *= scales[k];
  }
  guides = (guides * scales.asDiagonal()).rowwise() + centres_.transpose();
  coef = scales.asDiagonal() * last.fit.coef;
  coef.rightCols(1) += centres_;
  penalties = last.penalties / rows_.sample.weight_factor;
  posterior = std::move(last.posterior);
}

}  // namespace robustelm

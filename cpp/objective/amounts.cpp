// The objective for amounts: each output has a link, and a model of its noise and its errors.
#include "data/bulk.hpp"
#include "features/predictor.hpp"
#include "objective/link_bounds.hpp"
#include "objective/side_layers.hpp"
#include "objective/survey.hpp"
#include "pilot/robust_line.hpp"

namespace robustelm {
namespace {

// More outputs than this are all taken as real, unless the caller says otherwise.
constexpr Index kMostSurveyedOutputs = 16;
// Features may be float32 if the noise is this share of the scores' reach.
constexpr double kLeastFloat32Noise = 1e-3;
// Where the survey has found this share of errors, its beliefs are worth a start of their own.
constexpr double kManyErrors = 0.05;
// An atom that is sound in less than this share of the rows at any level is only a placeholder.
constexpr double kRarelySound = 0.05;

class Amounts : public Objective {
 public:
  Amounts(const TrainingRows& rows, const FitOptions& request, const ObjectiveOptions& options,
          Random& random)
      : Objective(rows, request, rows.targets.cols()),
        options_(options),
        random_(random),
        judged_(spread_rows(rows.count(), options.judged_rows, random)),
        units_(Vector::Ones(outputs())) {
    spread_.outputs = outputs();
  }

  void survey(const Network& bare, const Vector& strays) override {
    surveyed_ = request_.hidden ? survey_network(bare, options_.survey_width, random_) : bare;
    outputs_ = survey_outputs(rows_, surveyed_,
                              {given_family(), request_.intercept, options_.survey_rows}, random_);

    // Each output is measured in its own noise, or one in large units would swamp the others.
    Sample sample = rows_.sample;
    Vector suspects = strays;
    for (Index k = 0; k < outputs(); ++k) {
      const Output& output = outputs_[k];
      const Array y = sample.targets.col(k);
      for (const Atom& atom : output.errors.atoms) {
        if (atom.placeholder > 0 && atom.rates.maxCoeff() < kRarelySound)
          suspects = (y == atom.value).select(1.0, suspects);
      }
      if (outputs() > 1) units_[k] = output.noise;
      sample.targets.col(k) =
          (scores_of(output.link, y) / units_[k]).max(-State::kLargest).min(State::kLargest);
    }

    const double reach = TargetFrame::of(sample.targets, sample.weights, true).reach;
    if (!(outputs_[0].noise / units_[0] > kLeastFloat32Noise * reach))
      precision = request_.precision;
    pilot_.emplace(rows_.runtime, std::move(sample), request_.intercept, precision);
    pilot_->suspects = std::move(suspects);
  }

  std::unique_ptr<RobustRidge> on_sample(const Network& network, bool) override {
    if (!std::exchange(has_admitted_, true)) pilot_->admit_predictable_targets(network);
    return pilot_->mixture().clone();
  }

  void accept(const Network& network, RobustRidge& found) override {
    auto& mixture = static_cast<MixtureFit&>(found);
    if (request_.hidden && network.direct) {
      if (rows_.sample.rows() < kFewRows) prefer_line(*pilot_, network, random_, mixture);
      resist_far_rows(*pilot_, network, mixture);
    }
    const TargetScale scale = pilot_->frame.scale();
    centres = scale.centre.cwiseProduct(units_);
    scales = scale.unit * units_;
  }

  void start(const RobustRidge& found) override {
    take_scores();
    const TargetFrame& frame = pilot_->frame;
    for (Index k = 0; k < outputs(); ++k) {
      rows_.runtime.poll();
      Output& output = outputs_[k];
      const Array distances =
          (scores_of(output.link, output.y) / units_[k] - frame.median[k]).abs();
      output.plausible = (distances <= kWildGap * frame.reach).cast<double>();
      output.beliefs(rows_.sampled) = static_cast<const MixtureFit&>(found).noise().beliefs();
      output.start_errors(rows_.sampled, surveyed_beliefs(output));
      output.believe(rows_.runtime);
      if (request_.hidden && request_.intercept) bound_link(output, rows_.sampled);
    }
  }

  std::vector<WorkingRows> working() override {
    take_scores();
    std::vector<WorkingRows> all;
    for (const Output& output : outputs_) {
      WorkingRows& rows = all.emplace_back(output.working());
      rows.row_weight =
          (output.weights * rows.weights).sum() / (output.weights * output.beliefs).sum();
    }
    return all;
  }

  bool is_curved() const override {
    return std::any_of(outputs_.begin(), outputs_.end(),
                       [](const Output& output) { return !output.link.is_identity(); });
  }

  Rescaling refit(bool moved) override {
    take_scores();
    for (Output& output : outputs_) {
      rows_.runtime.poll();
      output.revise_errors(judged_, moved);
      output.believe(rows_.runtime);
    }
    take_cost();
    return {};
  }

  void learn_noise(FitSideLayer fit, bool cells_follow) override {
    take_scores();
    for (Output& output : outputs_) {
      if (cells_follow && rows_.count() > kMostRowsToBend)
        admit_predictable_extremes(rows_.runtime, output, judged_, fit);
    }
    if (!cells_follow) {
      for (Output& output : outputs_) output.believe(rows_.runtime);
    }
    spread_ = fit_spread(rows_.runtime, outputs_, judged_, fit);
  }

  Verdicts conclude(double optimism) override {
    take_scores();
    const Index count = rows_.count();
    const std::vector<Index> judged = spread_rows(count, 2 * options_.judged_rows, random_);
    Verdicts verdicts;
    verdicts.rescaling.bias.resize(outputs());
    verdicts.errors = {{}, std::move(spread_)};
    Matrix means(count, outputs()), widenings(count, outputs()),
        causes = Matrix::Zero(count, kCauses);
    for (Index k = 0; k < outputs(); ++k) {
      rows_.runtime.poll();
      Output& output = outputs_[k];
      verdicts.rescaling.bias[k] = output.balance();
      const ErrorModel& model =
          verdicts.errors->outputs.emplace_back(output.conclude(judged, optimism));
      verdicts.outlier_share =
          std::max(verdicts.outlier_share, output.error_fit(judged_).rejected_share());
      verdicts.links.push_back(output.link);

      Forecast forecast = output.forecast();
      forecast.widening /= optimism;  // these rows' errors are smaller than new rows'
      Matrix found = model.causes(rows_.runtime, forecast, output.y);
      for (Index i = 0; i < count; ++i) {
        if (output.plausible[i] == 0)
          found(i, kUnexplained) += std::max(1 - found.row(i).sum(), 0.0);
        if (rows_.verified.size() > 0 && rows_.verified[i] > 0) continue;
        if (found.row(i).sum() > causes.row(i).sum()) causes.row(i) = found.row(i);
      }
      means.col(k) = forecast.mean;
      widenings.col(k) = forecast.widening;
    }
    take_cost();
    verdicts.rows = {rows_.for_caller(std::move(means)), rows_.for_caller(std::move(widenings)),
                     rows_.for_caller(std::move(causes))};
    return verdicts;
  }

 private:
  Index outputs() const { return scores.rows(); }

  std::optional<Index> given_family() const {
    if (!request_.hidden) return 0;  // the coefficients alone must give the fit
    const bool suits = request_.intercept && outputs() <= kMostSurveyedOutputs;
    return request_.family || suits ? request_.family : 0;
  }

  void take_scores() {
    for (Index k = 0; k < outputs(); ++k) {
      outputs_[k].scores = scores.row(k);
      outputs_[k].leverages = leverages;
    }
  }

  void take_cost() {
    cost = 0;
    for (const Output& output : outputs_) cost -= output.log_likelihood;
  }

  // In the sample's rows; empty if the survey found few errors.
  Array surveyed_beliefs(const Output& output) const {
    if (output.errors.error_share() < kManyErrors) return {};
    const AnyPredictor predictor = make_predictor(surveyed_, output.coef, Precision::float64);
    Forecast forecast = output.forecast(rows_.sampled);
    forecast.mean =
        means_of(output.link, predict_matrix(rows_.runtime, predictor, rows_.sample.view()).col(0));
    return output.errors.beliefs(rows_.runtime, forecast, output.y(rows_.sampled));
  }

  const ObjectiveOptions options_;
  Random& random_;
  const std::vector<Index> judged_;  // the rows that the error models learn from
  Vector units_;                     // of each output's scores, in the pilot
  Network surveyed_;
  std::vector<Output> outputs_;
  std::optional<Pilot> pilot_;
  bool has_admitted_ = false;
  CellLayer spread_;
};

}  // namespace

std::unique_ptr<Objective> amounts_objective(const TrainingRows& rows, const FitOptions& request,
                                             const ObjectiveOptions& options, Random& random) {
  return std::make_unique<Amounts>(rows, request, options, random);
}

}  // namespace robustelm

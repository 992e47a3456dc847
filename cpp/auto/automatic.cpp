#include "auto/automatic.hpp"

#include "auto/knob.hpp"
#include "auto/layer_search.hpp"
#include "auto/residual_layers.hpp"
#include "auto/survey.hpp"
#include "auto/training_rows.hpp"
#include "auto/robust_line.hpp"
#include "data/bulk.hpp"

namespace robustelm {
namespace {

// More outputs than this are all taken as real, and get no cells.
constexpr Index kMostLayeredOutputs = 16;
constexpr Index kMostSurveyedInputs = 128, kTiedRows = 32768;
// Features are float32 if the rows are this many, and the noise this far above its rounding.
constexpr Index kLeastFloat32Rows = 1000;
constexpr double kLeastFloat32Noise = 0.01;
// A row counts as clearly wrong, for the warning that too many are, above this probability.
constexpr double kClearlyWrong = 0.9, kManyErrors = 0.05;

std::optional<Index> given_blocks(const Data& data, const FitOptions& options) {
  if (!options.hidden) return 0;
  const bool suits = options.hidden->widths.empty() && options.intercept &&
                     data.targets.cols() <= kMostLayeredOutputs;
  return options.hidden->cells || suits ? options.hidden->cells : 0;
}

class AutomaticFit {
 public:
  AutomaticFit(const Runtime& runtime, const Data& data, const FitOptions& request)
      : runtime_(runtime),
        data_(data),
        request_(request),
        random_(request.seed),
        options_(AutoOptions::of(request.effort, data.inputs.rows, given_blocks(data, request))),
        rows_(runtime, data, request, options_.sample_rows, random_) {
    // Copies have been merged by now, and must not count as rows.
    options_ = AutoOptions::of(request.effort, rows_.count(), given_blocks(data, request));
    judged_ = spread_rows(rows_.count(), options_.judged_rows, random_);
    result_.method = request.method;
    result_.network = rows_.bare_network(options_.cells.most_blocks > 0);
  }

  Fit run() {
    finish_step("sample", 0.03);
    survey_outputs();
    finish_step("family", 0.1);
    search_layers();
    finish_step("search", 0.4);
    fit_smooth_layer();
    finish_step("smooth", 0.5);
    fit_residual_layers();
    finish_step("cells", 0.95);
    judge_rows();
    finish_step("judge", 1);
    return std::move(result_);
  }

 private:
  Index outputs() const { return data_.targets.cols(); }

  void report(double share) const {
    runtime_.poll();
    if (request_.progress) request_.progress(share);
  }

  void finish_step(const char* name, double share) {
    result_.trace.mark(name);
    report(share);
  }

  void survey_outputs() {
    Network& network = surveyed_ = result_.network;
    if (request_.hidden) {
      network.activation = Activation::relu;
      network.direct = network.inputs() <= kMostSurveyedInputs;
      network.layers = draw_layers(random_, network.inputs(), {options_.survey_width}, {}, 1);
    }
    const Sample surveyed = subsample(rows_.sample, spread_rows(rows_.sample.rows(), options_.survey_rows, random_));
    const std::vector<Index> tied = spread_rows(rows_.count(), kTiedRows, random_);
    SurveyOptions options{request_.family, request_.intercept, Precision::float64};
    if (!request_.hidden || !request_.intercept || outputs() > kMostLayeredOutputs) {
      options.family = request_.hidden ? options.family.value_or(0) : 0;
    }
    family_is_given_ = options.family.has_value();
    for (Index k = 0; k < outputs(); ++k) {
      runtime_.poll();
      if (options.family) kFamilies[*options.family]->require_fit(data_.targets.col(k), data_.weights);
      const Array y = rows_.targets.col(k);
      const Sample one{surveyed.inputs, surveyed.targets.col(k), surveyed.weights, surveyed.weight_factor, {}, {}};
      outputs_.emplace_back(survey_output(runtime_, one, Ties::of(y(tied)), network, options), y,
                            rows_.weights, rows_.sample.weight_factor);
    }
  }

  // On the outputs' scores, each over its own noise.
  void search_layers() {
    Sample sample = rows_.sample;
    Vector suspects = Vector::Zero(sample.rows());
    for (Index k = 0; k < outputs(); ++k) {
      const Output& output = outputs_[k];
      const Array y = sample.targets.col(k);
      for (const Atom& atom : output.errors.atoms) {
        if (atom.placeholder > 0 && atom.rates.maxCoeff() < 0.05) suspects = (y == atom.value).select(1.0, suspects);
      }
      const double unit = outputs() > 1 ? output.noise : 1;
      sample.targets.col(k) = (scores_of(output.link, y) / unit).max(-State::kLargest).min(State::kLargest);
      units_.push_back(unit);
    }
    const TargetFrame frame = TargetFrame::of(sample.targets, sample.weights, true);
    const double noise = outputs_[0].noise / units_[0];
    const bool coarse = sample.rows() >= kLeastFloat32Rows && noise > kLeastFloat32Noise * frame.reach / 10 && knob("f32", 1);
    precision_ = coarse && request_.hidden ? Precision::float32 : request_.precision;
    Pilot pilot(runtime_, std::move(sample), request_.intercept, precision_);
    pilot.suspects = std::move(suspects);
    Search search = request_.hidden ? choose_layers(pilot, result_.network, *request_.hidden, options_, random_)
                                    : keep_network(pilot, result_.network);
    if (request_.hidden && search.network.direct) resist_far_rows(pilot, search.network, search.mixture);
    adopt(pilot, search);
  }

  // Every row gets a score from the search, and the error models start from its beliefs.
  void adopt(const Pilot& pilot, Search& search) {
    result_.network = std::move(search.network);
    const MixtureFit& mixture = search.mixture;
    prior_ = mixture.prior;
    objective_ = mixture.objective;
    optimism_ = 1 + (search.optimism - 1) * rows_.sample.rows() / rows_.count();
    const TargetScale scale = pilot.frame.scale();
    const Eigen::Map<const Vector> units(units_.data(), outputs());
    centres_ = scale.centre.cwiseProduct(units);
    scales_ = scale.unit * units;

    const Matrix left_out = pilot.targets.values - mixture.last.left_out.values;
    const Matrix scores = rows_.sample.complete() ? left_out : scores_from(mixture.last.fit.coef);
    for (Index k = 0; k < outputs(); ++k) {
      Output& output = outputs_[k];
      const Array distances = (scores_of(output.link, output.y) / units[k] - pilot.frame.median[k]).abs();
      output.plausible = (distances <= kWildGap * pilot.frame.reach).cast<double>();
      output.scores = scores.col(k);
      output.scores(rows_.sampled) = left_out.col(k);
      output.scores = centres_[k] + scales_[k] * output.scores;
      output.leverages(rows_.sampled) = mixture.last.left_out.leverages;
      output.beliefs(rows_.sampled) = mixture.noise().beliefs();
      output.start_errors(rows_.sampled, surveyed_beliefs(output));
      output.believe(runtime_);
      if (request_.hidden && request_.intercept) bound_link(output, rows_.sampled, family_is_given_);
    }
  }

  // In the sample's rows; empty if the survey found few errors.
  Array surveyed_beliefs(const Output& output) const {
    if (output.errors.error_share() < kManyErrors) return {};
    const AnyPredictor predictor = make_predictor(surveyed_, output.coef, Precision::float64);
    Forecast forecast = output.forecast().take(rows_.sampled);
    forecast.mean = means_of(output.link, predict_matrix(runtime_, predictor, rows_.sample.view()).col(0));
    return output.errors.beliefs(runtime_, forecast, output.y(rows_.sampled));
  }

  Matrix scores_from(const Matrix& coef) const {
    return predict_matrix(runtime_, make_predictor(result_.network, coef, precision_), rows_.inputs);
  }

  void fit_smooth_layer() {
    const std::vector<Index> chosen = spread_rows(rows_.count(), options_.smooth_rows, random_);
    const Index count = static_cast<Index>(chosen.size());
    // Without cells this fit is the whole model, and is as exact as the caller asked for.
    if (options_.cells.most_blocks == 0) precision_ = request_.precision;
    const Design design = rows_.design(result_.network, chosen, precision_);
    // A row's copies leave with it: the first among the chosen has the weight of all.
    std::vector<Index> stand_in(rows_.count(), -1);
    const auto stand_in_for = [&](Index row) -> Index& { return stand_in[rows_.firsts.empty() ? row : rows_.firsts[row]]; };
    for (Index i = count - 1; i >= 0; --i) stand_in_for(chosen[i]) = i;

    EvidenceFit last;
    Vector weights;
    for (int step = 0; step < options_.smooth_steps; ++step) {
      Matrix targets(count, outputs());
      Vector trust = Vector::Constant(rows_.count(), kInfinity);
      weights = Vector::Zero(count);
      for (Index k = 0; k < outputs(); ++k) {
        if (step > 0) outputs_[k].believe(runtime_);
        const WorkingRows working = outputs_[k].working();
        targets.col(k) = ((outputs_[k].scores + working.residuals)(chosen) - centres_[k]) / scales_[k];
        trust = trust.cwiseMin(working.weights.matrix());
      }
      if (!(trust(chosen).maxCoeff() > 0)) trust.setOnes();
      for (const Index row : chosen) weights[stand_in_for(row)] += rows_.weights[row] * trust[row];
      last = fit_by_evidence({design, targets, weights, request_.intercept, 1}, weights, prior_);
      result_.weights = std::move(trust);

      guides_ = count == rows_.count() ? last.fit.fitted : scores_from(last.fit.coef);
      for (Index k = 0; k < outputs(); ++k) {
        Output& output = outputs_[k];
        for (Index row = 0; row < rows_.count(); ++row) {
          const Index i = stand_in_for(row);
          const double score = i < 0 ? guides_(row, k) : targets(i, k) - last.left_out.values(i, k);
          output.scores[row] = centres_[k] + scales_[k] * score;
          output.leverages[row] = i < 0 ? last.freedom.sum() / count : last.left_out.leverages[i];
        }
        output.revise_errors(judged_, 1, true);
      }
      record_objective();
    }
    if (options_.cells.most_blocks > 0 && rows_.count() <= 4 * count && knob("lanes", 1)) {
      Folds folds(count);
      for (Index i = 0; i < count; ++i) folds[i] = rows_.folds[chosen[i]];
      const Matrix changes = changes_without_folds(design, weights, last, folds);
      fold_changes_ = count == rows_.count() ? design.fitted(changes) : scores_from(changes);
      for (Index k = 0; k < outputs(); ++k) fold_changes_.middleCols(k * kFolds, kFolds) *= scales_[k];
    }
    guides_ = (guides_ * scales_.asDiagonal()).rowwise() + centres_.transpose();
    result_.coef = scales_.asDiagonal() * last.fit.coef;
    result_.coef.rightCols(1) += centres_;
    result_.penalties = last.penalties / rows_.sample.weight_factor;
    result_.posterior = std::move(last.posterior);
  }

  void record_objective() {
    double cost = 0;
    for (const Output& output : outputs_) cost -= output.log_likelihood * data_.inputs.rows;
    costs_.push_back(cost);
  }

  void fit_residual_layers() {
    Head& head = result_.head.emplace();
    Errors& errors = result_.errors.emplace();
    head.guide = result_.coef;
    head.units = scales_;
    head.cells.outputs = errors.spread.outputs = outputs();
    if (!request_.hidden || (outputs() > kMostLayeredOutputs && options_.cells.most_blocks == 0)) return;
    ResidualLayers layers(rows_, rows_.binned(result_.network, result_.coef, random_), outputs_, judged_, random_);
    layers.fit_spread(options_.spread);
    if (options_.cells.most_blocks > 0) {
      optimism_ *= layers.fit_cells(options_.cells, guides_, fold_changes_, head, [&](double share) {
        record_objective();
        report(0.5 + 0.45 * share);
      });
      layers.fit_spread(options_.spread);
    }
    errors.spread = layers.spread();
  }

  void judge_rows() {
    const Index count = rows_.count();
    Matrix means(count, outputs()), widenings(count, outputs()), causes = Matrix::Zero(count, kCauses);
    for (Index k = 0; k < outputs(); ++k) {
      Output& output = outputs_[k];
      output.balance();
      ErrorFit fit = output.error_fit(spread_rows(count, 4 * options_.judged_rows, random_));
      fit.step();
      fit.revise(1);
      output.log_likelihood = fit.log_likelihood();
      const Forecast forecast = output.forecast();
      Matrix found = fit.calibrated(1).causes(runtime_, forecast, output.y);
      for (Index i = 0; i < count; ++i) {
        if (output.plausible[i] == 0) found(i, kUnexplained) += std::max(1 - found.row(i).sum(), 0.0);
        if (found.row(i).sum() > causes.row(i).sum()) causes.row(i) = found.row(i);
      }
      means.col(k) = forecast.mean;
      widenings.col(k) = forecast.widening / optimism_;
      result_.errors->outputs.push_back(fit.calibrated(optimism_));
      result_.head->links.push_back(output.link);
    }
    record_objective();
    const Vector doubts = causes.rowwise().sum();
    result_.outlier_share = (doubts.array() > kClearlyWrong).select(rows_.weights, 0.0).sum() / rows_.weights.sum();
    result_.objective = Eigen::Map<const Vector>(costs_.data(), costs_.size());

    const HeadPredictor predictor(result_.network, result_.coef, *result_.head, request_.precision);
    result_.residuals = data_.targets - rows_.for_caller(predictor.predict(runtime_, rows_.inputs));
    result_.weights = rows_.for_caller(result_.weights);
    result_.rows = {rows_.for_caller(std::move(means)), rows_.for_caller(std::move(widenings)), rows_.for_caller(std::move(causes))};
  }

  Fit result_;  // first, so that its trace starts before anything else
  const Runtime& runtime_;
  const Data& data_;
  const FitOptions& request_;
  Random random_;
  AutoOptions options_;
  TrainingRows rows_;
  std::vector<Index> judged_;  // the rows that the error models learn from
  std::vector<Output> outputs_;
  Network surveyed_;
  bool family_is_given_ = false;

  // The smooth layer is fitted to (score - centre) / scale.
  std::vector<double> units_;
  Vector centres_, scales_;
  Precision precision_ = Precision::float64;
  Prior prior_;
  Matrix guides_;  // its scores for all rows
  Matrix fold_changes_;  // what each fold's absence would add to them; may be empty
  double optimism_ = 1;  // new rows' errors over those of the rows left out
  std::vector<double> objective_, costs_;
};

}  // namespace

Fit fit_automatically(const Runtime& runtime, const Data& data, const FitOptions& options) {
  return AutomaticFit(runtime, data, options).run();
}

}  // namespace robustelm

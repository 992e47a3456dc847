#include "auto/automatic.hpp"

#include "auto/residual_layers.hpp"
#include "auto/robust_line.hpp"
#include "auto/smooth_layer.hpp"
#include "auto/steps.hpp"

namespace robustelm {
namespace {

// More outputs than this are all taken as real, and get no cells, unless the caller says otherwise.
constexpr Index kMostLayeredOutputs = 16;

std::optional<Index> given_blocks(const Data& data, const FitOptions& request) {
  if (!request.hidden) return 0;
  const bool suits = request.hidden->widths.empty() && request.intercept &&
                     data.targets.cols() <= kMostLayeredOutputs;
  return request.hidden->cells || suits ? request.hidden->cells : 0;
}

std::optional<Index> given_family(const Data& data, const FitOptions& request) {
  if (!request.hidden) return 0;  // the coefficients alone must give the fit
  const bool suits = request.intercept && data.targets.cols() <= kMostLayeredOutputs;
  return request.family || suits ? request.family : 0;
}

class AutomaticFit {
 public:
  AutomaticFit(const Runtime& runtime, const Data& data, const FitOptions& request)
      : runtime_(runtime),
        data_(data),
        request_(request),
        steps_(runtime, request, result_.trace),
        random_(request.seed),
        rows_(runtime, data, request, options_for(data.inputs.rows).sample_rows, random_),
        options_(options_for(rows_.count())),  // merged copies don't count as rows
        judged_(spread_rows(rows_.count(), options_.judged_rows, random_)),
        smooth_(rows_, request, options_, rows_.bare_network(options_.cells.most_blocks > 0),
                outputs_, random_) {}

  Fit run() {
    steps_.finish("sample", 0.03);
    const Network surveyed = choose_families();
    steps_.finish("family", 0.1);
    smooth_.search(surveyed);
    steps_.finish("search", 0.4);
    smooth_.fit(judged_, [&] { record_objective(); });
    steps_.finish("smooth", 0.5);
    fit_residual_layers();
    steps_.finish("cells", 0.95);
    judge_rows();
    conclude();
    steps_.finish("judge", 1);
    return std::move(result_);
  }

 private:
  Index outputs() const { return data_.targets.cols(); }

  AutoOptions options_for(Index rows) const {
    return AutoOptions::of(request_.effort, rows, given_blocks(data_, request_));
  }

  void record_objective() {
    double cost = 0;
    for (const Output& output : outputs_) cost -= output.log_likelihood * data_.inputs.rows;
    costs_.push_back(cost);
  }

  // Returns the small network that they were chosen on.
  Network choose_families() {
    const std::optional<Index> family = given_family(data_, request_);
    const Network network =
        request_.hidden ? survey_network(smooth_.network, options_, random_) : smooth_.network;
    outputs_ =
        survey_outputs(rows_, network, {family, request_.intercept, options_.survey_rows}, random_);
    return network;
  }

  void fit_residual_layers() {
    Head& head = result_.head.emplace(Head{{}, smooth_.coef, smooth_.scales, {}});
    Errors& errors = result_.errors.emplace();
    head.cells.outputs = errors.spread.outputs = outputs();
    const bool has_cells = options_.cells.most_blocks > 0;
    if (!request_.hidden || (outputs() > kMostLayeredOutputs && !has_cells)) return;

    ResidualLayers layers(rows_, rows_.binned(smooth_.network, smooth_.coef, random_), outputs_,
                          judged_, random_);
    if (has_cells && rows_.count() > kMostRowsToBend)
      layers.admit_predictable_extremes(options_.cells);
    layers.fit_spread(options_.spread);
    if (has_cells) {
      smooth_.optimism *= layers.fit_cells(options_.cells, smooth_.guides, smooth_.fold_changes,
                                           head, [&](double share) {
                                             record_objective();
                                             steps_.report(0.5 + 0.45 * share);
                                           });
      layers.fit_spread(options_.spread);
    }
    errors.spread = layers.spread();
  }

  void judge_rows() {
    const Index count = rows_.count();
    const std::vector<Index> judged = spread_rows(count, 2 * options_.judged_rows, random_);
    Matrix means(count, outputs()), widenings(count, outputs()),
        causes = Matrix::Zero(count, kCauses);
    for (Index k = 0; k < outputs(); ++k) {
      runtime_.poll();
      Output& output = outputs_[k];
      smooth_.coef(k, smooth_.coef.cols() - 1) += output.balance();
      const ErrorModel& model =
          result_.errors->outputs.emplace_back(output.conclude(judged, smooth_.optimism));
      result_.outlier_share =
          std::max(result_.outlier_share, output.error_fit(judged_).rejected_share());
      result_.head->links.push_back(output.link);
      Forecast forecast = output.forecast();
      forecast.widening /= smooth_.optimism;  // these rows' errors are smaller than new rows'
      Matrix found = model.causes(runtime_, forecast, output.y);
      for (Index i = 0; i < count; ++i) {
        if (output.plausible[i] == 0)
          found(i, kUnexplained) += std::max(1 - found.row(i).sum(), 0.0);
        if (found.row(i).sum() > causes.row(i).sum()) causes.row(i) = found.row(i);
      }
      means.col(k) = forecast.mean;
      widenings.col(k) = forecast.widening;
    }
    record_objective();
    result_.rows = {rows_.for_caller(std::move(means)), rows_.for_caller(std::move(widenings)),
                    rows_.for_caller(std::move(causes))};
  }

  void conclude() {
    const HeadPredictor predictor(smooth_.network, smooth_.coef, *result_.head, request_.precision);
    result_.residuals = data_.targets - rows_.for_caller(predictor.predict(runtime_, rows_.inputs));
    result_.weights = rows_.for_caller(smooth_.trust);
    result_.method = request_.method;
    result_.network = std::move(smooth_.network);
    result_.coef = std::move(smooth_.coef);
    result_.penalties = std::move(smooth_.penalties);
    result_.posterior = std::move(smooth_.posterior);
    result_.objective = Eigen::Map<const Vector>(costs_.data(), costs_.size());
  }

  Fit result_;  // first, so that its trace starts before anything else
  const Runtime& runtime_;
  const Data& data_;
  const FitOptions& request_;
  const Steps steps_;
  Random random_;
  const TrainingRows rows_;
  const AutoOptions options_;
  const std::vector<Index> judged_;  // the rows that the error models learn from
  std::vector<Output> outputs_;
  SmoothLayer smooth_;
  std::vector<double> costs_;  // minus the log-likelihood after each reweighting
};

}  // namespace

Fit fit_automatically(const Runtime& runtime, const Data& data, const FitOptions& options) {
  return AutomaticFit(runtime, data, options).run();
}

}  // namespace robustelm

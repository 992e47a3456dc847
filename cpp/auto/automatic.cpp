#include "auto/automatic.hpp"

#include "auto/options.hpp"
#include "auto/wide_sparse.hpp"

namespace robustelm {
namespace {

class Driver {
 public:
  Driver(const Runtime& runtime, const Data& data, const FitOptions& request)
      : runtime_(runtime),
        data_(data),
        request_(request),
        random_(request.seed),
        rows_(
            runtime, data, request, [&](Index rows) { return options_for(rows).sample_rows; },
            random_),
        options_(options_for(rows_.count())),
        objective_(objective_for(rows_, request, options_.objective, random_)),
        smooth_(data, rows_, request, options_.smooth, *objective_, random_) {}

  AutoFit run() {
    finish("sample", 0.03);
    smooth_.survey();
    if (request_.classes == 0) finish("family", 0.1);
    smooth_.search();
    finish("search", 0.4);
    smooth_.fit([&] { record_cost(); });
    finish("smooth", 0.5);
    fit_cell_layers();
    finish("cells", 0.95);
    conclude();
    finish("judge", 1);
    return std::move(result_);
  }

 private:
  AutoOptions options_for(Index rows) const {
    return AutoOptions::of(request_, rows, data_.inputs.columns,
                           traits_of(request_, data_.targets));
  }

  // Throws if the caller has interrupted the fit.
  void report(double share) const {
    runtime_.poll();
    if (request_.progress) request_.progress(share);
  }

  void finish(const char* step, double share) {
    result_.trace.mark(step);
    report(share);
  }

  void record_cost() { costs_.push_back(objective_->cost); }

  void fit_cell_layers() {
    Head& head = result_.head = {{}, smooth_.coef, objective_->scales, {}};
    head.cells.outputs = smooth_.coef.rows();
    if (!options_.learns_noise) return;
    CellLayers layers(rows_, request_, options_.boosting, smooth_, *objective_, random_);
    layers.learn_noise(options_.smooth.cells_follow);
    if (!options_.smooth.cells_follow) return;
    smooth_.optimism *= layers.fit(head, [&](double share) {
      record_cost();
      report(0.5 + 0.45 * share);
    });
    layers.learn_noise(false);
  }

  void conclude() {
    const Conclusion& conclusion = result_.conclusion = objective_->conclude(smooth_.optimism);
    record_cost();
    Head& head = result_.head;
    conclusion.rescaling.apply(smooth_.coef);
    head.units *= conclusion.rescaling.scale;
    if (options_.boosting.smooth_share < 1) head.guide = smooth_.coef;  // no cell asks about it
    head.links = conclusion.links;
    head.links.resize(smooth_.coef.rows());
    if (!conclusion.links.empty()) {
      const HeadPredictor predictor(smooth_.network, smooth_.coef, head, request_.precision);
      result_.predictions = rows_.for_caller(predictor.predict(runtime_, rows_.inputs));
    }
    result_.weights = rows_.each_for_caller(std::move(smooth_.weights));
    result_.network = std::move(smooth_.network);
    result_.coef = std::move(smooth_.coef);
    result_.penalties = std::move(smooth_.penalties);
    result_.posterior = std::move(smooth_.posterior);
    result_.costs = Eigen::Map<const Vector>(costs_.data(), costs_.size());
  }

  AutoFit result_;  // first, so that its trace starts before anything else
  const Runtime& runtime_;
  const Data& data_;
  const FitOptions& request_;
  Random random_;
  const TrainingRows rows_;
  const AutoOptions options_;
  const std::unique_ptr<Objective> objective_;
  SmoothLayer smooth_;
  std::vector<double> costs_;
};

}  // namespace

AutoFit fit_automatically(const Runtime& runtime, const Data& data, const FitOptions& request) {
  if (needs_screening(data.inputs, request)) return fit_screened(runtime, data, request);
  return Driver(runtime, data, request).run();
}

}  // namespace robustelm

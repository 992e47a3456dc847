// The objective for amounts: each output has a link, and a model of its noise and its errors.
//
// The node search weighs rows by the pilot's plain mixture, since it only has to find the shape.
// The error model starts from its scores.
#include "data/bulk.hpp"
#include "errors/fitted.hpp"
#include "objective/output.hpp"
#include "objective/survey.hpp"
#include "pilot/robust_line.hpp"

namespace robustelm {
namespace {

// Features may be float32 if the noise is this share of the scores' reach.
constexpr double kLeastFloat32Noise = 1e-3;
// The error model's steps after the scores have moved far, and after a few rounds of cells.
constexpr int kStepsAfterMove = 2, kStepsAfterCells = 1, kLastSteps = 2;
// The error model learns from this part of the rows that it is calibrated on.
constexpr double kJudgedPart = 0.5;
// With fewer rejected rows, no region of them is sought. Nor is one in a small table, where a
// run of errors is the likelier.
constexpr double kLeastRegionShare = 0.005;
// The total is balanced again while it changes by more than this share.
constexpr double kSettledTotal = 0.03;
constexpr int kMostBalances = 5;
// With more, the first nodes reject the rows that only later ones could fit.
constexpr int kFirstStepsOnManyRows = 4;

class Amounts : public Objective {
 public:
  Amounts(const TrainingRows& rows, const FitOptions& request, const ObjectiveOptions& options,
          Random& random)
      : Objective(rows, request, rows.targets.cols()),
        options_(options),
        random_(random),
        judged_(spread_rows(rows.count(), kJudgedPart * options.judged_rows, random)),
        units_(Vector::Ones(outputs())) {
    spread_.outputs = outputs();
    // Verified rows are too precious to leave to the sample, but mustn't swamp it.
    std::vector<Index> checked;
    for (Index i = 0; i < rows.verified.size(); ++i) {
      if (rows.verified[i] > 0) checked.push_back(i);
    }
    for (const Index k : spread_rows(checked.size(), judged_.size() / 16, random))
      judged_.push_back(checked[k]);
    std::sort(judged_.begin(), judged_.end());
    judged_.erase(std::unique(judged_.begin(), judged_.end()), judged_.end());
  }

  void survey(const Network& bare, const Vector& strays) override {
    const Network network =
        request_.hidden ? survey_network(bare, options_.survey_width, random_) : bare;
    const std::vector<Survey> surveys =
        survey_outputs(rows_, request_, network, options_.survey_rows, random_);

    // Each output is measured in its own noise, or one in large units would swamp the others.
    Sample sample = rows_.sample;
    for (Index k = 0; k < outputs(); ++k) {
      outputs_.emplace_back(rows_, request_, judged_, k, surveys[k].link);
      if (outputs() > 1) units_[k] = surveys[k].noise;
      for (Index i = 0; i < sample.rows(); ++i)
        sample.targets(i, k) = pilot_target(k, sample.targets(i, k));
    }
    const double reach = TargetFrame::of(sample.targets, sample.weights, true).reach;
    if (!(surveys[0].noise / units_[0] > kLeastFloat32Noise * reach))
      precision = request_.precision;
    pilot_.emplace(rows_.runtime, std::move(sample), request_.intercept, precision);
    pilot_->suspects = strays;
  }

  std::unique_ptr<RobustRidge> on_sample(const Network& network, bool) override {
    if (!std::exchange(has_first_beliefs_, true)) pilot_->admit_predictable_targets(network);
    MixtureFit mixture = pilot_->mixture();
    if (rows_.sample.rows() > kLargeSample) mixture.first_steps = kFirstStepsOnManyRows;
    return mixture.clone();
  }

  void accept(const Network& network, RobustRidge& found) override {
    auto& mixture = static_cast<MixtureFit&>(found);
    if (request_.hidden && network.direct) {
      if (rows_.sample.rows() < kFewRows) prefer_line(*pilot_, network, mixture);
      // The encoding's columns are learnt out of fold, so a cluster in one of them has proven
      // itself.
      if (request_.folds.empty()) resist_far_rows(*pilot_, network, mixture);
    }
    const TargetScale scale = pilot_->frame.scale();
    centres = scale.centre.cwiseProduct(units_);
    scales = scale.unit * units_;
  }

  void start(const RobustRidge&) override {
    const TargetFrame& frame = pilot_->frame;
    for (Index k = 0; k < outputs(); ++k) {
      Output& output = ready(k);
      errors::Values tame(rows_.count());
      for_each_row(rows_.runtime, rows_.count(), 100, [&](Index i) {
        tame[i] =
            std::abs(pilot_target(k, output.target(i)) - frame.median[k]) <= kWildGap * frame.reach;
      });
      output.start(std::move(tame));
      output.believe();
      output.bound_link();
    }
  }

  std::vector<WorkingRows> working() override {
    std::vector<WorkingRows> all;
    for (Index k = 0; k < outputs(); ++k) all.push_back(ready(k).working());
    return all;
  }

  bool is_curved() const override {
    return std::any_of(outputs_.begin(), outputs_.end(),
                       [](const Output& output) { return !output.link.is_identity(); });
  }

  Rescaling refit(bool moved) override {
    cost = doubted = 0;
    for (Index k = 0; k < outputs(); ++k) {
      Output& output = ready(k);
      output.refit(moved ? kStepsAfterMove : kStepsAfterCells);
      output.believe();
      output.bound_link();
      cost += output.cost();
      doubted = std::max(doubted, output.error_share());
    }
    return {};
  }

  void learn_noise(FitSideLayer fit, bool cells_follow) override {
    Matrix targets(outputs(), rows_.count()), weights(outputs(), rows_.count());
    for (Index k = 0; k < outputs(); ++k) {
      ready(k).spread_rows(&targets(k, 0), &weights(k, 0));
    }
    SideLayer found = fit(targets, weights, SideLayer::cautious);
    spread_ = std::move(found.layer);
    for (Index k = 0; k < outputs(); ++k) {
      Output& output = outputs_[k];
      if (!output.set_spreads(&found.left_out(k, 0)) || !cells_follow) continue;
      output.refit(kStepsAfterCells);
      output.believe();
    }
    for (Index k = 0; k < outputs() && cells_follow; ++k) hear_regions(outputs_[k], fit);
  }

  Conclusion conclude(double optimism) override {
    const Index count = rows_.count();
    const std::vector<Index> calibrating = spread_rows(count, options_.judged_rows, random_);
    Conclusion conclusion;
    conclusion.rescaling.bias.resize(outputs());
    conclusion.errors = {{}, std::move(spread_)};
    Matrix means(count, outputs()), widenings(count, outputs());
    Doubts doubts = Doubts::none(count);
    cost = 0;
    for (Index k = 0; k < outputs(); ++k) {
      Output& output = ready(k);
      settle_total(output);
      conclusion.rescaling.bias[k] = output.shift();
      const ErrorsPointer model = errors::errors_of(output.conclude(calibrating, optimism));
      for_each_row(rows_.runtime, count, kFlopsToJudge, [&](Index i) {
        Forecast forecast = output.forecast(i);
        forecast.widening /= optimism;  // these rows' errors are smaller than new rows'
        if (!output.is_verified(i)) doubts.keep_worse(i, model->causes(forecast, output.target(i)));
        means(i, k) = forecast.mean, widenings(i, k) = forecast.widening;
      });
      conclusion.errors->outputs.push_back(model);
      conclusion.links.push_back(output.link);
      conclusion.outlier_share = std::max(conclusion.outlier_share, output.rejected_share());
      cost += output.cost();
    }
    conclusion.rows = {rows_.for_caller(std::move(means)), rows_.for_caller(std::move(widenings)),
                       Doubts{rows_.each_for_caller(std::move(doubts.doubts)),
                              rows_.each_for_caller(std::move(doubts.causes))}};
    return conclusion;
  }

 private:
  Index outputs() const { return scores.rows(); }

  double pilot_target(Index k, double y) const {
    return std::clamp(score_of(outputs_[k].link, y) / units_[k], -State::kLargest, State::kLargest);
  }

  // With the present scores.
  Output& ready(Index k) {
    rows_.runtime.poll();
    outputs_[k].take(*this);
    return outputs_[k];
  }

  // In a long tail the total hangs on a few doubted rows, whose doubts follow the total in turn.
  static void settle_total(Output& output) {
    bool hangs = output.rejected_share() > 0 && output.rejected_share() < kLeastRegionShare;
    for (int pass = 1;; ++pass) {
      hangs |= output.balance() > kSettledTotal;
      output.refit(kLastSteps);
      if (!std::exchange(hangs, false) || pass == kMostBalances) return;
      output.believe();
      output.bound_link();
    }
  }

  // Errors fall on any row alike, so rejected rows that the inputs pick out may be no errors.
  void hear_regions(Output& output, FitSideLayer fit) {
    if (output.rejected_share() < kLeastRegionShare || rows_.count() <= kMostRowsToBend) return;
    Matrix doubts(1, rows_.count());
    output.signed_doubts(doubts.data());
    const double mean = doubts.mean();
    doubts.array() -= mean;
    SideLayer found = fit(doubts, rows_.weights.transpose(), SideLayer::coarse);
    found.left_out.array() += mean;
    if (!found.layer.empty()) output.hear_regions(found.left_out.data());
  }

  const ObjectiveOptions options_;
  Random& random_;
  std::vector<Index> judged_;  // the rows that the error models learn from
  Vector units_;               // of each output's scores, in the pilot
  std::vector<Output> outputs_;
  std::optional<Pilot> pilot_;
  bool has_first_beliefs_ = false;
  CellLayer spread_;
};

}  // namespace

std::unique_ptr<Objective> amounts_objective(const TrainingRows& rows, const FitOptions& request,
                                             const ObjectiveOptions& options, Random& random) {
  return std::make_unique<Amounts>(rows, request, options, random);
}

}  // namespace robustelm

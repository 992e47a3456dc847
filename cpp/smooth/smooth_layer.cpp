#include "smooth/smooth_layer.hpp"

#include "data/guarded_scaling.hpp"
#include "features/predictor.hpp"

namespace robustelm {
namespace {

// The smooth layer leaves this much of a long tail to the cells, if there are any.
constexpr double kTrimmedShare = 0.005;
// Further steps follow while the mean residual is this share of their size.
constexpr double kToleratedBias = 0.03;
constexpr int kMostSmoothSteps = 2;
// With this many times more rows than the fit has seen, no fold makes a difference to it.
constexpr Index kMostRowsPerFitted = 4;

// The scaling and the direct links that the request asks for or that suit, and no layer yet.
Network bare_network(const Data& data, const TrainingRows& rows, const FitOptions& request,
                     bool cells_follow) {
  const Inputs& inputs = data.inputs;
  if (!request.hidden) return Network::identity(inputs.columns);
  const Hidden& hidden = *request.hidden;
  Network network;
  network.scaling =
      hidden.scaling
          ? learn_scaling(rows.runtime, *hidden.scaling, inputs, data.weights)
          : learn_guarded_scaling(rows.runtime, rows.sample, cells_follow ? kTrimmedShare : 0);
  network.scaling.factor.tail(request.levels.size()).setZero();  // a code is no number
  network.direct = hidden.direct.value_or(
      inputs.columns <= (inputs.row_starts ? kMostSparseDirectInputs : kMostDirectInputs));
  return network;
}

}  // namespace

SmoothLayer::SmoothLayer(const Data& data, const TrainingRows& rows, const FitOptions& request,
                         const SmoothOptions& options, Objective& objective, Random& random)
    : network(bare_network(data, rows, request, options.cells_follow)),
      rows_(rows),
      request_(request),
      options_(options),
      objective_(objective),
      random_(random),
      strays_(lone_strays(rows.sample.inputs, network.scaling)) {}

Matrix SmoothLayer::apply(const Matrix& coefficients) const {
  return predict_matrix(rows_.runtime, make_predictor(network, coefficients, precision_),
                        rows_.inputs);
}

// The `fitted` rows get their scores from `left_out`, and the rest from `others`.
void SmoothLayer::hand_over(const Matrix& others, const std::vector<Index>& fitted,
                            const Matrix& left_out, const EvidenceFit& last) {
  const Index count = left_out.rows();
  for (Index k = 0; k < outputs(); ++k) {
    const double centre = objective_.centres[k], scale = objective_.scales[k];
    double* scores = &objective_.scores(k, 0);
    for (Index i = 0; i < others.rows(); ++i) scores[i] = centre + scale * others(i, k);
    for (Index i = 0; i < count; ++i) scores[fitted[i]] = centre + scale * left_out(i, k);
  }
  objective_.leverages.setConstant(last.freedom.sum() / count);
  for (Index i = 0; i < count; ++i) objective_.leverages[fitted[i]] = last.left_out.leverages[i];
}

void SmoothLayer::search() {
  precision_ = objective_.precision;
  Search found = choose_layers(rows_, request_, objective_, network, options_.search, random_);
  network = std::move(found.network);
  RobustRidge& ridge = *found.ridge;
  objective_.accept(network, ridge);
  optimism = 1 + (found.optimism - 1) * rows_.sample.rows() / rows_.count();
  prior_ = ridge.prior;
  hand_over(rows_.are_all_sampled() ? Matrix() : apply(ridge.last.fit.coef), rows_.sampled,
            ridge.scores, ridge.last);
  objective_.start(ridge);
}

// A step through a link, or one that changes the beliefs, goes only part of the way.
bool SmoothLayer::is_biased(const std::vector<WorkingRows>& working) const {
  return std::any_of(working.begin(), working.end(), [&](const WorkingRows& output) {
    const Array counted = rows_.weights.array() * output.weights;
    const Array sizes = output.residuals / (output.residuals.abs().maxCoeff() + 1e-300);
    const double tolerated = std::max(kToleratedBias, 1 / std::sqrt(counted.sum()));
    return std::abs((counted * sizes).sum()) >
           tolerated * std::sqrt((counted * sizes.square()).sum() * counted.sum());
  });
}

void SmoothLayer::fit(Callback<void()> after_step) {
  const std::vector<Index> fitted = spread_rows(rows_.count(), options_.rows, random_);
  const Index count = static_cast<Index>(fitted.size());
  const bool has_all = count == rows_.count();
  // Without cells this fit is the whole model, and is as exact as the caller asked for.
  if (!options_.cells_follow) precision_ = request_.precision;
  const Design design = rows_.design(network, fitted, precision_);
  const Vector &centres = objective_.centres, &scales = objective_.scales;

  EvidenceFit last;
  Vector counted(count);
  Rescaling rescaling;
  for (int step = 0; step < std::max(options_.steps, kMostSmoothSteps); ++step) {
    std::vector<WorkingRows> working = objective_.working();
    if (step >= options_.steps && !is_biased(working)) break;
    Matrix targets(count, outputs());
    weights = share_weights(working);
    for (Index k = 0; k < outputs(); ++k) {
      for (Index i = 0; i < count; ++i) {
        const double target = objective_.scores(k, fitted[i]) + working[k].residuals[fitted[i]];
        targets(i, k) = (target - centres[k]) / scales[k];
      }
    }
    for (Index i = 0; i < strays_.size(); ++i) weights[rows_.sampled[i]] *= 1 - strays_[i];
    if (std::none_of(fitted.begin(), fitted.end(), [&](Index row) { return weights[row] > 0; })) {
      weights.setOnes();
    }
    for (Index i = 0; i < count; ++i) counted[i] = rows_.weights[fitted[i]] * weights[fitted[i]];
    last = fit_by_evidence({design, targets, counted, request_.intercept, 1}, counted, prior_,
                           rows_.blocks_of(fitted));

    guides = has_all ? last.fit.fitted : apply(last.fit.coef);
    hand_over(guides, fitted, targets - last.left_out.values, last);
    if (rows_.blocked && !has_all) {
      fold_changes = apply(last.fold_changes);
      for (Index k = 0; k < outputs(); ++k) {
        for (Index i = 0; i < rows_.count(); ++i) {
          const double score = guides(i, k) + fold_changes(i, k * kFolds + rows_.folds[i]);
          objective_.scores(k, i) = centres[k] + scales[k] * score;
        }
      }
    }
    rescaling = objective_.refit(true);
    rescaling.apply_to_scores(objective_.scores);
    after_step();
  }

  if (options_.cells_follow && fold_changes.size() == 0 &&
      rows_.count() <= kMostRowsPerFitted * count) {
    const Matrix changes = changes_without_folds(design, counted, last, rows_.folds_of(fitted));
    fold_changes = has_all ? design.fitted(changes) : apply(changes);
  }
  coef = std::move(last.fit.coef);
  for (Index k = 0; k < outputs(); ++k) {
    const double scale = rescaling.scale * scales[k];
    const double shift =
        rescaling.scale * centres[k] + (rescaling.bias.size() ? rescaling.bias[k] : 0);
    if (fold_changes.size() > 0) fold_changes.middleCols(k * kFolds, kFolds) *= scale;
    guides.col(k) = scale * guides.col(k).array() + shift;
    coef.row(k) *= scale;
    coef(k, coef.cols() - 1) += shift;
  }
  penalties = last.penalties / rows_.sample.weight_factor;
  posterior = std::move(last.posterior);
}

}  // namespace robustelm

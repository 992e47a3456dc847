#include "auto/classifier_smooth.hpp"

#include "auto/forward_selection.hpp"
#include "auto/node_sampler.hpp"
#include "data/bulk.hpp"

namespace robustelm {
namespace {

constexpr Index kMostSelectedNodes = 800, kLinkGroup = kNodeKinds;
// Least squares on one-hot labels of this size gives scores of about the size of logits.
constexpr double kOneHotSize = 8, kLeastLabelBelief = 1e-3;
constexpr int kSettlingSteps = 2;  // on a layer that no longer changes
// Of the prior: at the start for chosen nodes and for random ones, and the least after a round.
constexpr double kFirstNodeVariance = 0.3, kPlainVariance = 10, kLeastNodeVariance = 0.1;
// Nodes are chosen on the labels that judge them. This much log-likelihood is held against each
// degree of freedom for that.
constexpr double kOptimismOfSelecting = 0.25;
constexpr Index kLeastSingleRows = 1000;  // for features in float32

}  // namespace

SmoothClassifier::SmoothClassifier(const TrainingRows& rows, const Labels& labels,
                                   const FitOptions& request, const ClassifierOptions& options,
                                   Random& random)
    : rows_(rows),
      all_labels_(labels),
      request_(request),
      options_(options),
      random_(random),
      precision_(rows.count() < kLeastSingleRows ? request.precision : Precision::float32),
      network_(rows.bare_network(options.cells.most_blocks > 0)),
      confusion_(Calibration::none(labels).confusion),
      labels_(Labels::of(labels.classes, rows.sample.targets, rows.sample.weights)) {
  Vector logits = (labels.totals().array() + 0.5).log();
  logits.array() -= labels.classes == 2 ? logits[0] : logits.mean();
  scores_ = logits.tail(labels.outputs()).replicate(1, rows.sample.rows());
  linearise();
}

// Labels as they are, each weighted by the belief in it.
void SmoothClassifier::weigh_labels() {
  Matrix beliefs = class_probabilities(scores_);
  condition_on_labels(beliefs, labels_.codes, confusion_);
  Matrix one_hot = Matrix::Constant(labels_.rows(), labels_.classes, -kOneHotSize / 2);
  weights_ = labels_.weights;
  for (Index i = 0; i < labels_.rows(); ++i) {
    one_hot(i, labels_.codes[i]) = kOneHotSize / 2;
    weights_[i] *= std::max(beliefs(labels_.codes[i], i), kLeastLabelBelief);
  }
  targets_ = one_hot.rightCols(labels_.outputs());
}

void SmoothClassifier::linearise() {
  if (is_least_squares_) return weigh_labels();
  const LabelSlopes slopes = LabelSlopes::of(scores_, labels_, confusion_);
  targets_ = (scores_ + slopes.pulls * slopes.weights.cwiseInverse().asDiagonal()).transpose();
  weights_ = slopes.weights.cwiseProduct(labels_.weights);
}

Problem SmoothClassifier::problem(const Design& design) const {
  return {design, targets_, weights_, request_.intercept, 1};
}

Design SmoothClassifier::sample_design() const {
  return {rows_.runtime, network_, rows_.sample.view(), precision_};
}

void SmoothClassifier::step(const Design& design) {
  rows_.runtime.poll();
  last_ = fit_by_evidence(problem(design), weights_, prior_);
  const Matrix left_out = (targets_ - last_.left_out.values).transpose();
  const std::vector<Index> judged = labels_.some_rows(options_.judged_rows, random_);
  const Calibration calibration =
      calibrate(left_out(Eigen::indexing::all, judged), labels_.take(judged), confusion_,
                FewErrors::taken_as_true);
  confusion_ = calibration.confusion;
  last_.fit.coef *= calibration.scale;
  last_.fit.coef.rightCols(1) += calibration.bias;
  last_.left_out.values *= calibration.scale;
  last_weights_ = weights_;
  costs_.push_back(calibration.cost);
  scores_ = calibration.of(left_out);
  linearise();
}

// Each round keeps the more useful half of the nodes, and adds the best of some that are drawn
// along the fit's gradients.
void SmoothClassifier::search_nodes() {
  NodeSampler sampler(rows_.sample, network_.scaling, request_.hidden->scale.value_or(1), random_);
  Vector shares = Vector::Ones(kNodeKinds), sizes;
  const auto draw = [&](Index count) {
    return sampler.draw(rows_.runtime, count, shares, weights_);
  };
  const auto install = [&](const Nodes& nodes) {
    network_.layers = {nodes.layer};
    prior_.groups = nodes.kinds;
    prior_.groups.resize(network_.features(), kLinkGroup);
    prior_.shapes.resize(network_.features());
    prior_.shapes.head(nodes.size()) = sizes(nodes.kinds).cwiseMax(1.0);
    if (network_.direct)
      prior_.shapes.tail(network_.inputs()) = sampler.slope_variances().cwiseInverse();
    return sample_design();
  };

  prior_.variances = Vector::Constant(kNodeKinds + 1, kFirstNodeVariance);
  Nodes nodes = draw(options_.first_width);
  for (int round = 1;; ++round) {
    sizes = Vector::Zero(kNodeKinds);
    for (const Index kind : nodes.kinds) ++sizes[kind];
    step(install(nodes));
    if (round == options_.rounds) return;

    sampler.steer(network_, last_.fit.coef, weights_);
    sampler.screen(targets_ - scores_.transpose(), weights_);
    shares = last_.freedom.head(kNodeKinds).array() + last_.freedom.head(kNodeKinds).mean() + 1e-9;
    prior_.variances = prior_.variances.cwiseMax(kLeastNodeVariance);
    const Index width = options_.first_width +
                        (options_.widest - options_.first_width) * round / (options_.rounds - 1);
    std::vector<Index> order = ascending_order(-last_.relevance.head(nodes.size()));
    order.resize(nodes.size() / 2);
    const Nodes kept = nodes.take(order);
    const Index places = width - kept.size();
    const bool choose = options_.candidates_per_place > 1 && width <= kMostSelectedNodes;
    Nodes added = draw(choose ? options_.candidates_per_place * places : places);
    if (choose) {
      const Design design = install(added.joined(kept));
      added = added.take(
          select_forward(problem(design), weights_, prior_.penalties(), added.size(), places));
    }
    nodes = added.joined(kept);
  }
}

void SmoothClassifier::draw_layers(const std::vector<Index>& widths, double scale) {
  network_.layers =
      robustelm::draw_layers(random_, network_.inputs(), widths, request_.hidden->init, scale);
  const Design design = sample_design();
  prior_ = Prior::uniform(design);
  prior_.variances *= kPlainVariance;
  for (int taken = 0; taken < kSettlingSteps; ++taken) step(design);
}

SmoothClassifier SmoothClassifier::chosen(const TrainingRows& rows, const Labels& labels,
                                          const FitOptions& request,
                                          const ClassifierOptions& options, Random& random) {
  const Hidden& hidden = *request.hidden;
  const bool steered = !hidden.init && hidden.widths.size() <= 1;
  SmoothClassifier plain(rows, labels, request, options, random);
  plain.network_.activation =
      hidden.activation.value_or(steered ? Activation::relu : Activation::tanh);
  if (!steered) {
    plain.draw_layers(hidden.widths.empty() ? std::vector{options.widest} : hidden.widths,
                      hidden.scale.value_or(1));
    return plain;
  }
  SmoothClassifier searched = plain;
  searched.search_nodes();
  if (options.plain_width == 0) return searched;

  // Where many inputs each say a little, as pixels do, many random nodes beat a few chosen ones.
  // Inputs are scaled by their range, since standardising stretches those that are nearly always 0.
  // They are fitted by least squares: Newton's weights would spend so many on the doubtful rows.
  if (!hidden.scaling) {
    Scaling ranges =
        learn_scaling(rows.runtime, ScalingKind::minmax, rows.sample.view(), rows.sample.weights);
    ranges.factor.tail(request.levels.size()).setZero();
    plain.network_.scaling = std::move(ranges);
  }
  plain.is_least_squares_ = true;
  plain.linearise();
  plain.draw_layers({options.plain_width}, hidden.scale.value_or(2));
  const double optimism = kOptimismOfSelecting * searched.last_.freedom.sum() / rows.sample.rows();
  return plain.costs_.back() < searched.costs_.back() + optimism ? plain : searched;
}

Matrix SmoothClassifier::scores_of_all_rows(const Matrix& coef) const {
  return predict_matrix(rows_.runtime, make_predictor(network_, coef, precision_), rows_.inputs);
}

SmoothScores SmoothClassifier::finish(Fit& fit) {
  const Index count = rows_.count();
  Matrix scores =
      rows_.sample.complete() ? scores_ : scores_of_all_rows(last_.fit.coef).transpose();
  scores(Eigen::indexing::all, rows_.sampled) = scores_;

  const std::vector<Index> chosen = all_labels_.some_rows(options_.smooth_rows, random_);
  labels_ = all_labels_.take(chosen);
  scores_ = scores(Eigen::indexing::all, chosen);
  linearise();
  const Design design = rows_.design(network_, chosen, precision_);
  for (int taken = 0; taken < kSettlingSteps; ++taken) step(design);

  Folds folds;
  for (const Index row : chosen) folds.push_back(rows_.folds[row]);
  SmoothScores found{scores_of_all_rows(last_.fit.coef).transpose(),
                     scores_of_all_rows(changes_without_folds(design, last_weights_, last_, folds)),
                     confusion_};
  for (Index row = 0; row < count; ++row) {
    for (Index k = 0; k < labels_.outputs(); ++k) {
      auto shifts = found.shifts.row(row).segment<kFolds>(k * kFolds).array();
      const double own = shifts[rows_.folds[row]];
      found.left_out(k, row) += own;
      shifts -= own;
    }
  }
  fit.network = std::move(network_);
  fit.coef = std::move(last_.fit.coef);
  fit.penalties = std::move(last_.penalties);
  fit.posterior = std::move(last_.posterior);
  return found;
}

}  // namespace robustelm

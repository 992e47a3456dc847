#include "linalg/ridge_system.hpp"

#include <stdexcept>

#include "data/selection.hpp"

namespace robustelm {
namespace {

constexpr int kMostRefinements = 5;
// Refinement stops at a step of this share of the coefficients.
constexpr double kRefinedFloat32 = 1e-3, kRefinedMixed = 1e-10, kRefinedFloat64 = 1e-13;

// Summing in float32 saves a row half of features^2 flops, which must repay the extra passes for
// each output. It costs leverages digits, so a fit that needs them must be long enough to notice.
constexpr Index kFewestMixedFeatures = 64, kMixedFeaturesPerPass = 32;
constexpr double kFewestMixedFlops = 2e9;
// It is first tried on one random row in every few, of which there must be two for each feature.
constexpr Index kLeastProbeSpacing = 8, kMostProbeSpacing = 16, kProbeRowsPerFeature = 2;

// For each output, and also for its slopes alone, since any of them may be dwarfed by the others.
bool is_negligible(const Matrix& change, const Matrix& coef, double share) {
  const auto holds = [&](const Matrix& small, const Matrix& large) {
    return (row_norms(small).array() <= share * row_norms(large).array()).all();
  };
  return holds(change, coef) && holds(slopes(change), slopes(coef));
}

}  // namespace

void RidgeSystem::use(Kind kind) {
  kind_ = kind;
  form_.reset();
  form_ = kind == Kind::dual             ? dual_form(problem_)
          : kind == Kind::primal_float32 ? primal_form(problem_, Precision::float32)
          : kind == Kind::primal_float64 ? primal_form(problem_, Precision::float64)
                                         : orthogonal_form(problem_);
}

void RidgeSystem::sum_in_float64() {
  if (kind_ == Kind::primal_float32) use(Kind::primal_float64);
}

void RidgeSystem::factor_roughly(double ridge, double extra_passes) {
  const Index rows = problem_.rows(), features = problem_.features();
  const Index spacing = std::min(rows / (kProbeRowsPerFeature * features), kMostProbeSpacing);
  if (problem_.design.precision() == Precision::float64 && ridge > 0 &&
      spacing >= kLeastProbeSpacing &&
      (!problem_.needs_leverages || 1.0 * rows * features * features >= kFewestMixedFlops) &&
      features >=
          kFewestMixedFeatures + kMixedFeaturesPerPass * extra_passes * problem_.outputs()) {
    // The probe's sums are kept, and the other rows are added to them.
    Vector probe = Vector::Zero(rows);
    const Blocks runs{rows, spacing};
    Random random(0);
    for (Index run = 0; run < runs.count(); ++run) {
      const Index row = runs.begin(run) + random.below(runs.length(run));
      probe[row] = problem_.weights[row];
    }
    const double share = probe.sum() / problem_.weights.sum();
    use(Kind::primal_float32);
    if (!form_->factor(probe, Vector::Constant(features, ridge * share))) sum_in_float64();
  }
  factor(problem_.weights, ridge);
}

void RidgeSystem::factor(const Vector& weights, double ridge) {
  factor(weights, Vector::Constant(problem_.features(), ridge));
}

void RidgeSystem::factor(const Vector& weights, const Vector& penalties) {
  require_no_overflow((weights * 0).sum() == 0 && penalties.allFinite());  // the sum vectorises
  if (weights.maxCoeff() <= 0) throw std::invalid_argument("the method gave every row weight 0");
  weights_ = weights;
  penalties_ = penalties;
  const bool wide = problem_.rows() < problem_.features();
  const bool equal = (penalties.array() == penalties[0]).all();
  if (kind_ == Kind::none && wide && equal) {
    use(penalties[0] > 0 ? Kind::dual : Kind::orthogonal);
  } else if (kind_ == Kind::none || (kind_ == Kind::dual && !equal)) {
    const bool single = problem_.design.precision() == Precision::float32;
    use(single ? Kind::primal_float32 : Kind::primal_float64);
  }
  factor_or_escalate();
}

void RidgeSystem::factor_or_escalate() {
  while (!form_->factor(weights_, penalties_)) {
    use(kind_ == Kind::primal_float32 ? Kind::primal_float64 : Kind::orthogonal);
  }
}

LazyPosterior RidgeSystem::release() {
  return [convert = form_->release(), penalties = std::move(penalties_)](const Runtime& runtime) {
    Posterior posterior = convert(runtime);
    // The hat matrix's trace: the rank of the penalised system, less the penalties' part in it.
    const Index rank = posterior.isotropic > 0 ? penalties.size() : posterior.basis.cols();
    posterior.freedom = rank - penalties.dot(posterior.coefficient_variances());
    return posterior;
  };
}

Matrix RidgeSystem::descent(const Matrix& coef, const Evaluation& at) const {
  Matrix result = at.gradient;
  result.leftCols(penalties_.size()) -= slopes(coef) * penalties_.asDiagonal();
  if (!problem_.intercept) result.col(penalties_.size()).setZero();
  return result;
}

// False if the steps stop shrinking before they are small.
bool RidgeSystem::refine(LinearFit& fit) const {
  const Index outputs = problem_.outputs();
  const auto squared_loss = [&](Index begin, Index count, const double* fitted, double* pull) {
    const double* targets = &problem_.targets(begin, 0);
    for (Index i = 0; i < count; ++i) {
      const double weight = weights_[begin + i];
      for (Index j = i * outputs; j < (i + 1) * outputs; ++j) {
        pull[j] = weight * (targets[j] - fitted[j]);
      }
    }
    return 0.0;
  };
  const double enough = kind_ != Kind::primal_float32                       ? kRefinedFloat64
                        : problem_.design.precision() == Precision::float32 ? kRefinedFloat32
                                                                            : kRefinedMixed;
  Evaluation at;
  double previous = kInfinity;
  for (int round = 0;; ++round) {
    at.sweep(problem_.design, fit.coef, squared_loss);
    const Matrix change = step(fit.coef, at);
    const double size = change.norm();
    const bool small = is_negligible(change, fit.coef, enough);
    if (small || round == kMostRefinements || !(size < previous / 2)) {
      fit.fitted = std::move(at.fitted);
      return small;
    }
    fit.coef += change;
    previous = size;
  }
}

LinearFit RidgeSystem::fit() {
  LinearFit result{solve(), {}};
  if (!form_->needs_refinement()) {
    result.fitted = problem_.design.fitted(result.coef);
  } else if (!refine(result) && kind_ == Kind::primal_float32) {
    sum_in_float64();
    factor_or_escalate();
    return fit();
  }
  return result;
}

}  // namespace robustelm

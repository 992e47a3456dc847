// (H'WH + ridge) coef = H'Wy
#include "linalg/form.hpp"
#include "linalg/normal_equations.hpp"

namespace robustelm {
namespace {

// Limits on a solution's likely relative error. Refinement gains that factor at each step.
struct ErrorLimits {
  double refine_above, refuse_above;
};
constexpr ErrorLimits kFloat32Limits{1e-3, 0.1}, kFloat64Limits{1e-8, 1e-4};
// Float32 sums of float64 features. Leverages can't be refined, so they set a lower limit.
constexpr ErrorLimits kMixedLimits{0, 5e-2}, kMixedLeverageLimits{0, 1e-2};

// Updates may shrink a moment to this share of its peak. Below it, what is left is mostly the
// rounding error of what was subtracted.
constexpr double kLeastShareLeft = 1e-3;
constexpr int kMostUpdates = 256;

class PrimalForm final : public Form {
 public:
  PrimalForm(const Problem& problem, Precision arithmetic)
      : problem_(problem), arithmetic_(arithmetic) {}

  bool factor(const Vector& weights, const Vector& penalties) override {
    if (!update(weights, penalties)) rebuild(weights);
    weights_ = weights;
    const Index features = problem_.features();
    if (!equations_->factor(problem_.runtime(), moments_, penalties, problem_.intercept)) {
      return false;
    }
    const Precision stored = problem_.design.precision();
    const ErrorLimits limits = error_limits();
    const double error = equations_->error(gram_rounding(arithmetic_, features, problem_.rows()),
                                           magnitudes(), penalties, limits.refine_above);
    // A gradient from float32 features is no more exact than moments summed in float64.
    const bool refinable = stored == Precision::float64 || arithmetic_ == Precision::float32;
    needs_refinement_ = refinable && (error >= limits.refine_above || penalties.minCoeff() == 0);
    return error <= limits.refuse_above;
  }

  Matrix solve() const override { return equations_->solve(); }

  Matrix step(const Matrix&, const Evaluation&, const Matrix& descent) const override {
    return equations_->solve(descent);
  }

  bool needs_refinement() const override { return needs_refinement_; }

  Vector leverages() const override {
    return robustelm::leverages(equations_->posterior(problem_.runtime()), problem_.design);
  }

  LazyPosterior release() override {
    return [equations = std::move(equations_)](const Runtime& runtime) {
      return equations->posterior(runtime);
    };
  }

 private:
  bool is_mixed() const {
    return arithmetic_ == Precision::float32 && problem_.design.precision() == Precision::float64;
  }

  ErrorLimits error_limits() const {
    if (is_mixed()) return problem_.needs_leverages ? kMixedLeverageLimits : kMixedLimits;
    return arithmetic_ == Precision::float32 ? kFloat32Limits : kFloat64Limits;
  }

  // What the rounding errors of each feature's sums are a share of.
  Vector magnitudes() const {
    const auto peaks = peaks_.head(problem_.features());
    if (problem_.intercept || !is_mixed()) return peaks;
    // Moving the sums back to zero rounds them again, in float64.
    const double share = rounding_unit(Precision::float64) / rounding_unit(Precision::float32);
    return peaks + share * moments_.weight() * moments_.shift.cwiseAbs2();
  }

  void add(const WeightedRows& rows, double sign) {
    problem_.design.add_moments(rows, moments_.shift, problem_.targets, sign, arithmetic_,
                                moments_.sums);
  }

  void rebuild(const Vector& weights) {
    moments_ = {};  // frees the old sums first
    // Mixed sums are centred even without an intercept, or the mean would take up their digits.
    moments_ = Moments(problem_.intercept || is_mixed() ? problem_.design.rough_mean(weights)
                                                        : Vector(Vector::Zero(problem_.features())),
                       problem_.outputs());
    add(WeightedRows(weights), 1);
    peaks_ = moments_.diagonal();
    updates_ = 0;
  }

  // Adds and subtracts only the rows whose weight changed. False if that is dearer than starting
  // afresh, or has lost too many digits.
  bool update(const Vector& weights, const Vector& penalties) {
    if (weights_.size() == 0 || updates_ == kMostUpdates) return false;
    Index changed = 0, positive = 0;
    for (Index i = 0; i < weights.size(); ++i) {
      changed += weights[i] != weights_[i];
      positive += weights[i] > 0;
    }
    if (changed == 0) return true;
    if (changed >= positive) return false;

    const Vector change = weights - weights_;
    const WeightedRows gained(change), lost(-change);
    ++updates_;
    add(gained, 1);
    peaks_ = peaks_.cwiseMax(moments_.diagonal());
    add(lost, -1);
    Vector left = moments_.diagonal();
    left.head(penalties.size()) += penalties;
    return left.allFinite() && (left.array() >= kLeastShareLeft * peaks_.array()).all();
  }

  const Problem& problem_;
  Precision arithmetic_;
  Moments moments_;
  Vector weights_;  // that the moments hold
  Vector peaks_;    // of the moments' diagonal, which set the size of their rounding errors
  int updates_ = 0;
  std::shared_ptr<NormalEquations> equations_ = std::make_shared<NormalEquations>();
  bool needs_refinement_ = false;
};

}  // namespace

std::unique_ptr<Form> primal_form(const Problem& problem, Precision arithmetic) {
  return std::make_unique<PrimalForm>(problem, arithmetic);
}

}  // namespace robustelm

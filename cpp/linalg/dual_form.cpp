// coef = H'S (S H H'S + ridge)^-1 S y, with S = sqrt(W), on the rows of positive weight.
//
// All in float64: the dual's solution grows with C, and H' then cancels most of it.
#include "linalg/form.hpp"
#include "linalg/householder.hpp"
#include "linalg/normal_equations.hpp"

namespace robustelm {
namespace {

// The likely relative error above which the orthogonal form takes over.
constexpr double kMostDualError = 1e-6;

// All that the solution and the posterior need.
struct DualFactor {
  Matrix features;  // H - shift
  Vector offset;    // mean - shift
  Centre centre;
  std::vector<Index> rows;
  Vector roots;  // of the rows' weights
  double ridge;
  Ldlt factor;

  // (H'WH + ridge)^-1 = (I - V'V) / ridge, V = R^-T S H. V's first row is a training row, so it is
  // replaced by its triangular factor, which depends on V'V alone.
  Posterior posterior(const Runtime& runtime) const {
    Matrix weighted(features.cols(), roots.size());
    for (Index i = 0; i < roots.size(); ++i) {
      weighted.col(i) = (features.row(rows[i]).transpose() - offset) * roots[i];
    }
    const Householder rotated(runtime, factor.whiten(runtime, weighted), features.cols());
    return {centre, 1 / ridge, rotated.reduced() / std::sqrt(ridge)};
  }
};

class DualForm final : public Form {
 public:
  explicit DualForm(const Problem& problem)
      : problem_(problem), shift_(Vector::Zero(problem.features())) {
    const Index rows = problem.rows();
    Matrix& features = state_->features = problem.design.block(0, rows);
    if (problem.intercept) shift_ = problem.design.rough_mean(problem.weights);
    features.rowwise() -= shift_.transpose();

    kernel_ = zero_gram(rows);
    add_row_products(problem.runtime(), features, 1, kernel_);
  }

  bool factor(const Vector& weights, const Vector& penalties) override {
    DualFactor& state = *state_;
    WeightedRows active(weights);
    state.roots = Eigen::Map<Vector>(active.weights.data(), active.size()).cwiseSqrt();
    state.rows = std::move(active.rows);
    state.ridge = penalties[0];
    const double reciprocal = problem_.intercept ? 1 / weights.sum() : 0;
    state.offset = state.features.transpose() * (weights * reciprocal);
    state.centre = {shift_ + state.offset, reciprocal};
    // (a - m).(b - m) = a.b - (a.m - m.m / 2) - (b.m - m.m / 2)
    centring_ = (state.features * state.offset).array() - state.offset.squaredNorm() / 2;

    const Index size = state.roots.size();
    const auto entries = [&](Index i, Index first, Index count, double* out) {
      for (Index j = first; j < first + count; ++j) {
        out[j - first] = state.roots[i] * state.roots[j] * kernel(state.rows[i], state.rows[j]);
      }
      if (first == i) out[0] += state.ridge;
    };
    if (!state.factor.factor(problem_.runtime(), size, entries)) return false;

    Vector magnitudes(size);
    for (Index i = 0; i < size; ++i) {
      magnitudes[i] = weights[state.rows[i]] * kernel_(state.rows[i], state.rows[i]);
    }
    const double limit = kMostDualError / gram_rounding(Precision::float64, size, 0);
    return magnitudes.maxCoeff() / state.ridge <= limit ||
           state.factor.amplification(magnitudes) <= limit;
  }

  Matrix solve() const override {
    return fit([&](Index row, double root) { return problem_.targets.row(row) * root; });
  }

  Matrix step(const Matrix& coef, const Evaluation& at, const Matrix&) const override {
    return fit([&](Index row, double root) {
             return at.fitted.row(row) * root + at.pull.row(row) / root;
           }) -
           coef;
  }

  Vector leverages() const override {
    const DualFactor& state = *state_;
    Matrix overlaps(problem_.rows(), state.roots.size());
    Vector own(problem_.rows());
    for (Index i = 0; i < overlaps.rows(); ++i) {
      own[i] = kernel(i, i);
      for (Index j = 0; j < overlaps.cols(); ++j) {
        const auto [low, high] = std::minmax(i, state.rows[j]);
        overlaps(i, j) = kernel(low, high) * state.roots[j];
      }
    }
    own -= state.factor.whiten(problem_.runtime(), overlaps).rowwise().squaredNorm();
    return own.array().max(0.0) / state.ridge + state.centre.reciprocal_weight;
  }

  LazyPosterior release() override {
    return
        [state = std::move(state_)](const Runtime& runtime) { return state->posterior(runtime); };
  }

 private:
  // Of centred features, for i <= j.
  double kernel(Index i, Index j) const { return kernel_(i, j) - centring_[i] - centring_[j]; }

  // `weighted_target(row, root)` is that row of S y.
  template <class Target>
  Matrix fit(const Target& weighted_target) const {
    const DualFactor& state = *state_;
    Matrix targets(problem_.outputs(), state.roots.size());
    for (Index i = 0; i < targets.cols(); ++i) {
      targets.col(i) = weighted_target(state.rows[i], state.roots[i]).transpose();
    }
    const Vector levels = targets * state.roots * state.centre.reciprocal_weight;
    const Matrix duals = state.factor.solve(targets - levels.lazyProduct(state.roots.transpose()));

    Matrix result(duals.rows(), problem_.features());
    Vector pull = Vector::Zero(problem_.rows());
    for (Index k = 0; k < duals.rows(); ++k) {
      for (Index i = 0; i < duals.cols(); ++i) pull[state.rows[i]] = duals(k, i) * state.roots[i];
      result.row(k) = state.features.transpose() * pull - state.offset * pull.sum();
    }
    return state.centre.with_intercept(result, levels);
  }

  const Problem& problem_;
  Vector shift_;
  Matrix kernel_;  // upper triangle of (H - shift)(H - shift)'
  Vector centring_;
  std::shared_ptr<DualFactor> state_ = std::make_shared<DualFactor>();
};

}  // namespace

std::unique_ptr<Form> dual_form(const Problem& problem) {
  return std::make_unique<DualForm>(problem);
}

}  // namespace robustelm

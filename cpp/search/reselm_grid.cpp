#include "search/reselm_grid.hpp"

#include <Eigen/Eigenvalues>

#include "kernels/exponential_loss.hpp"
#include "kernels/product.hpp"
#include "linalg/normal_equations.hpp"
#include "solvers/dca.hpp"

namespace robustelm {
namespace {

// The panels of settings under way at once, which bounds the memory.
constexpr Index kLivePanels = 16;
constexpr double kMostGridError = 1e-4;

// a * b, for tall a.
Matrix product(const Runtime& runtime, Index rows, Callback<Matrix(Index begin, Index count)> a,
               const Matrix& b, Index out_rows, Index out_columns) {
  const PackedMatrix<double> packed(b);
  Matrix out = Matrix::Zero(out_rows, out_columns);
  const Blocks blocks{rows, kBlockRows};
  runtime.run(runtime.threads_for(blocks.count(), 2.0 * rows * b.size()), blocks.count(),
              [&](Index block, int) {
                const Matrix part = a(blocks.begin(block), blocks.length(block));
                packed.multiply(part.data(), part.cols(), part.rows(), &out(blocks.begin(block), 0),
                                out_columns);
              });
  return out;
}

}  // namespace

struct ReselmGrid::Lane {
  Index place;
  const Method* method;
  Dca dca;
};

ReselmGrid::ReselmGrid(const Problem& problem) : problem_(problem) {
  const Design& design = problem.design;
  const Index features = problem.features(), rank = std::min(features, problem.rows());
  Moments moments(problem.intercept ? design.rough_mean(problem.weights) : Vector::Zero(features),
                  problem.outputs());
  design.add_moments(WeightedRows(problem.weights), moments.shift, problem.targets, 1,
                     Precision::float64, moments.sums);
  const Vector totals = moments.sums.col(features).head(features);
  const double reciprocal = problem.intercept ? 1 / moments.weight() : 0;
  centre_ = {moments.shift + totals * reciprocal, reciprocal};
  const Eigen::MatrixXd gram = moments.sums.topLeftCorner(features, features).transpose() -
                               (totals * reciprocal).lazyProduct(totals.transpose());
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> spectrum(gram);
  require_no_overflow(spectrum.info() == Eigen::Success);
  vectors_ = spectrum.eigenvectors().rightCols(rank);
  values_ = spectrum.eigenvalues().tail(rank).cwiseMax(0.0);

  const auto centred = [&](Index begin, Index count) -> Matrix {
    return design.block(begin, count).rowwise() - centre_.mean.transpose();
  };
  rotated_ = product(problem.runtime(), problem.rows(), centred, vectors_,
                     round_up(problem.rows(), 8), round_up(rank + 1, 8));
  rotated_.col(rank).setConstant(problem.intercept);
  right_sides_ = Matrix::Zero(problem.outputs(), rank + 1);
  for (Index i = 0; i < problem.rows(); ++i) {
    right_sides_ += (problem.weights[i] * problem.targets.row(i).transpose())
                        .lazyProduct(rotated_.row(i).head(rank + 1));
  }
}

bool ReselmGrid::can_solve(const Method& method) const {
  const double least = values_.size() < problem_.features() ? 0 : values_[0];
  return rounding_unit(Precision::float64) * values_[values_.size() - 1] <
         kMostGridError * (least + method.ridge());
}

Matrix ReselmGrid::divide(const Matrix& gradient, double ridge) const {
  Matrix result(gradient.rows(), gradient.cols());
  for (Index k = 0; k < result.rows(); ++k) {
    result.row(k).head(values_.size()) =
        slopes(gradient).row(k).array() / (values_.transpose().array() + ridge);
  }
  result.col(values_.size()) = gradient.col(values_.size()) * centre_.reciprocal_weight;
  return result;
}

Matrix ReselmGrid::start_of(const Candidate& candidate) const {
  if (!candidate.start) return divide(right_sides_, candidate.method.ridge());
  const Matrix& start = *candidate.start;
  Matrix rotated(start.rows(), values_.size() + 1);
  rotated << slopes(start).lazyProduct(vectors_),
      start.col(start.cols() - 1) + slopes(start).lazyProduct(centre_.mean);
  return rotated;
}

void ReselmGrid::step(Lane* lanes, Index count) const {
  const Index outputs = problem_.outputs(), size = values_.size() + 1, stride = rotated_.cols();
  const Index settings = SettingsPanel::settings();
  Matrix coef = Matrix::Zero(outputs * stride, settings), gradient = coef;
  std::vector<ExponentialLoss> sigmas(settings, ExponentialLoss(0));
  for (Index lane = 0; lane < count; ++lane) {
    sigmas[lane] = ExponentialLoss(*lanes[lane].method->sigma / problem_.unit);
    for (Index k = 0; k < outputs; ++k) {
      coef.col(lane).segment(k * stride, size) = lanes[lane].dca.trial().row(k);
    }
  }
  Vector losses(settings);
  SettingsPanel{sigmas.data(), coef.data(), gradient.data(), losses.data()}.sweep(
      rotated_.topLeftCorner(problem_.rows(), size), problem_.targets, problem_.weights.data());

  for (Index lane = 0; lane < count; ++lane) {
    Dca& dca = lanes[lane].dca;
    const double ridge = lanes[lane].method->ridge();
    dca.advance(ridge_objective(losses[lane], ridge, dca.trial()), [&](Slope& slope) {
      slope.descent.resize(outputs, size);
      for (Index k = 0; k < outputs; ++k) {
        slope.descent.row(k) = gradient.col(lane).segment(k * stride, size);
      }
      slope.descent.leftCols(size - 1) -= ridge * slopes(slope.coef);
      slope.step = divide(slope.descent, ridge);
    });
  }
}

void ReselmGrid::solve(const std::vector<Candidate>& candidates, const std::vector<Index>& places,
                       Finish finish) const {
  const Runtime& runtime = problem_.runtime();
  const Index settings = SettingsPanel::settings();
  std::vector<Lane> live;
  for (auto next = places.begin(); next != places.end() || !live.empty();) {
    for (; next != places.end() && Index(live.size()) < kLivePanels * settings; ++next) {
      const Candidate& candidate = candidates[*next];
      live.push_back({*next, &candidate.method, Dca(candidate.method, start_of(candidate))});
    }
    const Blocks panels{static_cast<Index>(live.size()), settings};
    const double flops = 4.0 * panels.rows * rotated_.size() * problem_.outputs();
    runtime.run(runtime.threads_for(panels.count(), flops), panels.count(),
                [&](Index panel, int) { step(&live[panels.begin(panel)], panels.length(panel)); });

    for (std::size_t i = live.size(); i-- > 0;) {
      const Dca& dca = live[i].dca;
      if (!dca.finished()) continue;
      require_no_overflow(std::isfinite(dca.objective().back()));
      finish(live[i].place,
             centre_.with_intercept(slopes(dca.coef()).lazyProduct(vectors_.transpose()),
                                    dca.coef().col(values_.size())),
             dca.converged());
      std::swap(live[i], live.back());
      live.pop_back();
    }
  }
}

}  // namespace robustelm

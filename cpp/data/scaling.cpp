#include "data/scaling.hpp"

#include <cmath>
#include <vector>

#include "kernels/selection.hpp"
#include "kernels/simd.hpp"

namespace robustelm {
namespace {

struct ColumnSummary {
  Vector mean, deviation, least, greatest;
};

// The rows of a part's summary.
enum { kSum, kSquares, kLeast, kGreatest, kParts };

// Several rows at a time spare loads and stores of the summary, and get more of the bandwidth.
constexpr int kRowsTogether = 4;

template <int Rows>
void add_to_summary(const double* const* rows, const double* weights, const double* origin,
                    const double* reciprocal, Matrix& part) {
  double *sums = &part(kSum, 0), *all_squares = &part(kSquares, 0);
  double *leasts = &part(kLeast, 0), *greatests = &part(kGreatest, 0);
  const Index columns = part.cols();
  _Pragma("omp simd") for (Index j = 0; j < columns; ++j) {
    double sum = sums[j], squares = all_squares[j], least = leasts[j], greatest = greatests[j];
    ROBUSTELM_UNROLL for (int i = 0; i < Rows; ++i) {
      const double x = rows[i][j], step = (x - origin[j]) * reciprocal[j];
      sum += weights[i] * step;
      squares += weights[i] * step * step;
      least = x < least ? x : least;
      greatest = x > greatest ? x : greatest;
    }
    sums[j] = sum, all_squares[j] = squares, leasts[j] = least, greatests[j] = greatest;
  }
}

// Sums (x - origin) / unit and its square. An origin among the data keeps the variance's digits.
ColumnSummary summarise(const Runtime& runtime, const Inputs& inputs, const Vector& weights,
                        const Vector& origin, const Vector& unit) {
  const Index columns = inputs.columns;
  const Vector reciprocal = unit.cwiseInverse();
  const Blocks slabs = slabs_of(inputs.rows, 256);
  std::vector<Matrix> parts(slabs.count());
  const int threads = runtime.threads_for(slabs.count(), 32.0 * inputs.rows * columns);
  const PerThread<double> scratch(threads, kRowsTogether * columns);
  runtime.run(threads, slabs.count(), [&](Index slab, int thread) {
    Matrix part = Matrix::Zero(kParts, columns);
    part.row(kLeast) = part.row(kGreatest) = origin.transpose();
    for (Index i = slabs.begin(slab), end = i + slabs.length(slab); i < end; i += kRowsTogether) {
      with_constant<kRowsTogether>(end - i, [&](auto count) {
        const double* rows[kRowsTogether];
        for (int k = 0; k < count; ++k) rows[k] = inputs.read(i + k, scratch[thread] + k * columns);
        add_to_summary<count>(rows, &weights[i], origin.data(), reciprocal.data(), part);
      });
    }
    parts[slab] = std::move(part);
  });

  Matrix& total = parts[0];
  for (Index slab = 1; slab < slabs.count(); ++slab) {
    total.topRows(2) += parts[slab].topRows(2);
    total.row(kLeast) = total.row(kLeast).cwiseMin(parts[slab].row(kLeast));
    total.row(kGreatest) = total.row(kGreatest).cwiseMax(parts[slab].row(kGreatest));
  }
  // NaN and infinity reach the sums, so they need no test on the way.
  if (!total.row(kSum).allFinite()) inputs.require_finite();
  total.topRows(2) /= weights.sum();
  const Vector shift = total.row(kSum), squares = total.row(kSquares);
  return {origin + shift.cwiseProduct(unit),
          (squares - shift.cwiseAbs2()).cwiseMax(0.0).cwiseSqrt().cwiseProduct(unit),
          total.row(kLeast), total.row(kGreatest)};
}

ColumnSummary summarise(const Runtime& runtime, const Inputs& inputs, const Vector& weights) {
  Index heaviest;
  weights.maxCoeff(&heaviest);
  Vector origin(inputs.columns);
  inputs.copy(heaviest, 0, inputs.columns, origin.data());
  const Vector ones = Vector::Ones(inputs.columns);
  const ColumnSummary summary = summarise(runtime, inputs, weights, origin, ones);

  // Squares overflow or vanish at extreme scales; such columns are summed again in their own unit.
  const Eigen::ArrayXd reach = summary.greatest / 2 - summary.least / 2;
  const auto extreme = reach > 1e100 || (reach > 1e-300 && reach < 1e-100);
  if (!extreme.any()) return summary;
  return summarise(runtime, inputs, weights, origin, extreme.select(reach, ones.array()));
}

// Replaces the centre by the median, and the spread by the interquartile range where that isn't 0.
void use_quartiles(const Runtime& runtime, const Inputs& inputs, const Vector& weights,
                   Vector& centre, Vector& spread) {
  const Blocks groups{inputs.columns, 4};
  const int threads = runtime.threads_for(groups.count(), 500.0 * inputs.rows * inputs.columns);
  runtime.run(threads, groups.count(), [&](Index group, int) {
    const Index first = groups.begin(group);
    Matrix values(inputs.rows, groups.length(group));
    for (Index i = 0; i < inputs.rows; ++i) inputs.copy(i, first, values.cols(), &values(i, 0));
    for (Index j = 0; j < values.cols(); ++j) {
      const Vector column = values.col(j);
      const double range = quantile(column, weights, 0.75) - quantile(column, weights, 0.25);
      centre[first + j] = quantile(column, weights, 0.5);
      if (range > 1e-12 * std::abs(centre[first + j])) spread[first + j] = range;
    }
  });
}

}  // namespace

Scaling Scaling::identity(Index columns) {
  return {Vector::Zero(columns), Vector::Ones(columns), Vector::Constant(columns, -kInfinity),
          Vector::Constant(columns, kInfinity)};
}

Scaling learn_scaling(const Runtime& runtime, ScalingKind kind, const Inputs& inputs,
                      const Vector& weights) {
  Scaling scaling = Scaling::identity(inputs.columns);
  if (kind == ScalingKind::none) return scaling;

  const ColumnSummary summary = summarise(runtime, inputs, weights);
  const Vector reach = summary.greatest / 2 - summary.least / 2;
  const bool minmax = kind == ScalingKind::minmax;
  scaling.offset = minmax ? Vector(summary.least + reach) : summary.mean;
  Vector spread = minmax ? reach : summary.deviation;
  if (kind == ScalingKind::robust) use_quartiles(runtime, inputs, weights, scaling.offset, spread);

  // A float32 column's last bit can be data (a timestamp); a float64 column's is rounding.
  const double rounding = 4 * rounding_unit(Precision::float64);
  for (Index j = 0; j < inputs.columns; ++j) {
    const bool varies = reach[j] > rounding * std::abs(summary.greatest[j]) && spread[j] > 1e-300;
    scaling.factor[j] = varies ? 1 / spread[j] : 0;
  }
  return scaling;
}

}  // namespace robustelm

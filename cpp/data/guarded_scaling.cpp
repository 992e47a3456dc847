#include "data/guarded_scaling.hpp"

#include <cmath>

#include "data/bulk.hpp"
#include "data/selection.hpp"

namespace robustelm {
namespace {

// New rows may go this share of a column's range beyond its ends; but not past a long tail, at this
// many deviations, where few rows hold the fit in place.
constexpr double kMargin = 0.25, kLongTail = 4;
constexpr double kTrimmedTail = 15;
// A column with this share of its rows at one value is like a rare category.
constexpr double kUsualShare = 0.95;
constexpr Index kMostLoneStrays = 2;

double spread_of(const Vector& column, const Vector& weights) {
  const double least = column.minCoeff(), greatest = column.maxCoeff();
  const bool two_valued = (column.array() == least || column.array() == greatest).all();
  const Index usual = (column.array() == quantile(column, {}, 0.5)).count();
  if (two_valued || usual >= kUsualShare * column.size()) return (greatest - least) / 2;
  const double mean = weights.dot(column) / weights.sum();
  return std::sqrt(weights.dot((column.array() - mean).square().matrix()) / weights.sum());
}

Vector trim_tails(Vector column, double share) {
  const double low = quantile(column, {}, share), high = quantile(column, {}, 1 - share);
  const Vector inner = column.cwiseMax(low).cwiseMin(high);
  const double mean = inner.mean(), deviation = std::sqrt((inner.array() - mean).square().mean());
  if (!(high > low)) return column;  // a rare category
  return column.cwiseMax(std::min(low, mean - kTrimmedTail * deviation))
      .cwiseMin(std::max(high, mean + kTrimmedTail * deviation));
}

}  // namespace

Vector column_spreads(const Matrix& columns, const Vector& weights) {
  Vector spreads(columns.cols());
  for (Index j = 0; j < spreads.size(); ++j) spreads[j] = spread_of(columns.col(j), weights);
  return spreads;
}

Scaling learn_guarded_scaling(const Runtime& runtime, const Sample& sample, double trimmed) {
  const Index columns = sample.inputs.cols();
  Scaling scaling = Scaling::identity(columns);
  const int threads = runtime.threads_for(columns, 1000.0 * sample.inputs.size());
  runtime.run(threads, columns, [&](Index j, int) {
    // Halves, so that no difference overflows.
    Vector column = sample.inputs.col(j) / 2;
    const double median = quantile(column, {}, 0.5);
    column.array() -= median;
    const double rounding = 8 * rounding_unit(Precision::float64) * std::abs(median) + 1e-300;
    const Vector distances = (column.array().abs() > rounding).select(column.cwiseAbs(), 0.0);
    const double reach = bulk_reach(distances);
    scaling.offset[j] = 2 * median;
    scaling.factor[j] = 0;
    if (reach == 0) return;

    column = (distances.array() <= reach).select(column / reach, 0.0);
    if (trimmed > 0) column = trim_tails(std::move(column), trimmed);
    const double mean = sample.weights.dot(column) / sample.weights.sum();
    const double least = column.minCoeff(), greatest = column.maxCoeff(), range = greatest - least;
    const double spread = std::max(spread_of(column, sample.weights), 1e-3 * range);
    scaling.offset[j] = 2 * (median + mean * reach);
    scaling.factor[j] = 0.5 / (spread * reach);
    const auto limit = [&](double end) {
      return std::max(end, std::min(end + kMargin * range / spread, kLongTail));
    };
    scaling.low[j] = -limit((mean - least) / spread);
    scaling.high[j] = limit((greatest - mean) / spread);
  });
  return scaling;
}

Vector lone_strays(const Matrix& inputs, const Scaling& scaling) {
  Vector strays = Vector::Zero(inputs.rows());
  for (Index j = 0; j < inputs.cols(); ++j) {
    const auto scaled = (inputs.col(j).array() - scaling.offset[j]) * scaling.factor[j];
    const auto wild = scaled.abs() > kWildGap * std::max(-scaling.low[j], scaling.high[j]);
    const Index count = wild.count();
    if (count > 0 && count <= kMostLoneStrays) strays = wild.select(1.0, strays);
  }
  return strays;
}

}  // namespace robustelm

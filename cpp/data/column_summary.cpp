#include "data/column_summary.hpp"

#include <cmath>
#include <vector>

#include "data/selection.hpp"
#include "data/sparse.hpp"
#include "kernels/vectors.hpp"

namespace robustelm {
namespace {

// The rows of a part's summary.
enum { kSum, kSquares, kLeast, kGreatest, kParts };

constexpr Index kRowsTogether = ColumnTotals::kMostRows;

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
    const ColumnTotals totals{
        origin.data(),    reciprocal.data(),   &part(kSum, 0), &part(kSquares, 0),
        &part(kLeast, 0), &part(kGreatest, 0), columns};
    for (Index i = slabs.begin(slab), end = i + slabs.length(slab); i < end; i += kRowsTogether) {
      const Index count = std::min(kRowsTogether, end - i);
      const double* rows[kRowsTogether];
      for (Index k = 0; k < count; ++k) rows[k] = inputs.read(i + k, scratch[thread] + k * columns);
      totals.add(rows, &weights[i], count);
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
          total.row(kLeast),
          total.row(kGreatest),
          {},
          {}};
}

ColumnSummary summarise_rows(const Runtime& runtime, const Inputs& inputs, const Vector& weights) {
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

void set_quartiles(ColumnSummary& summary, Index j, const Vector& column, const Vector& weights) {
  summary.median[j] = quantile(column, weights, 0.5);
  summary.quartile_range[j] = quantile(column, weights, 0.75) - quantile(column, weights, 0.25);
}

void add_quartiles(const Runtime& runtime, const Inputs& inputs, const Vector& weights,
                   ColumnSummary& summary) {
  summary.median = summary.quartile_range = Vector::Zero(inputs.columns);
  const Blocks groups{inputs.columns, 4};
  const int threads = runtime.threads_for(groups.count(), 500.0 * inputs.rows * inputs.columns);
  runtime.run(threads, groups.count(), [&](Index group, int) {
    const Index first = groups.begin(group);
    Matrix values(inputs.rows, groups.length(group));
    for (Index i = 0; i < inputs.rows; ++i) inputs.copy(i, first, values.cols(), &values(i, 0));
    for (Index j = 0; j < values.cols(); ++j)
      set_quartiles(summary, first + j, values.col(j), weights);
  });
}

// Column j from its non-zeros, and the weight of all its zeros together.
void set_moments(ColumnSummary& summary, Index j, SparseColumns::Column column,
                 const Vector& weights, double total, double zeros) {
  double least = column.size() < weights.size() ? 0 : column.begin()->value, greatest = least;
  for (const auto& [row, x] : column) {
    least = std::min(least, x);
    greatest = std::max(greatest, x);
  }
  // Measured from the middle in half ranges, no square overflows or vanishes.
  const double reach = greatest / 2 - least / 2, middle = least + reach;
  const double unit = std::max(reach, 1e-300);
  const auto average = [&](const auto& of) {
    double sum = zeros > 0 ? zeros * of(-middle / unit) : 0;
    for (const auto& [row, x] : column) sum += weights[row] * of((x - middle) / unit);
    return sum / total;
  };
  const double shift = average([](double step) { return step; });
  const double variance = average([&](double step) { return (step - shift) * (step - shift); });
  summary.mean[j] = middle + shift * unit;
  summary.deviation[j] = std::sqrt(variance) * unit;
  summary.least[j] = least;
  summary.greatest[j] = greatest;
}

ColumnSummary summarise_nonzeros(const Runtime& runtime, const Inputs& inputs,
                                 const Vector& weights, bool quartiles) {
  inputs.require_finite();
  const SparseColumns columns(inputs);
  const double total = weights.sum(), lightest = weights.minCoeff();
  const Vector none = Vector::Zero(inputs.columns);
  ColumnSummary summary{none, none, none, none, none, none};
  const Blocks groups{inputs.columns, 64};
  const int threads = runtime.threads_for(groups.count(), 100.0 * inputs.columns);
  runtime.run(threads, groups.count(), [&](Index group, int) {
    for (Index j = groups.begin(group), end = j + groups.length(group); j < end; ++j) {
      double stored = 0;
      for (const auto& [row, x] : columns[j]) stored += weights[row];
      const bool full = columns[j].size() == inputs.rows;
      set_moments(summary, j, columns[j], weights, total,
                  full ? 0 : std::max(total - stored, lightest));
      // With well under a quarter of the weight on non-zeros, every quartile is 0.
      if (!quartiles || stored < (total - lightest) / 5) continue;
      Vector dense = Vector::Zero(inputs.rows);
      for (const auto& [row, x] : columns[j]) dense[row] = x;
      set_quartiles(summary, j, dense, weights);
    }
  });
  return summary;
}

}  // namespace

ColumnSummary summarise_columns(const Runtime& runtime, const Inputs& inputs, const Vector& weights,
                                bool quartiles) {
  if (is_wide_sparse(inputs)) return summarise_nonzeros(runtime, inputs, weights, quartiles);
  ColumnSummary summary = summarise_rows(runtime, inputs, weights);
  if (quartiles) add_quartiles(runtime, inputs, weights, summary);
  return summary;
}

}  // namespace robustelm

#include "encoding/level_curves.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace robustelm {
namespace {

constexpr int kDegrees = 3;
constexpr std::size_t kMostShapes = 6;
// A shape's coefficient must vary by this many standard errors more than by chance, and explain
// this share of the residuals' variance out of fold.
constexpr double kCurveEvidence = 5, kCurveShare = 0.04;
// And this much of a standard target's, of which the bend of its scale alone can give less.
constexpr double kLeastCurveVariance = 0.002;

using Polynomials = std::array<std::vector<double>, kDegrees>;

// For each bin, orthonormal polynomials in its rank. They are 0 for a gap, and where the column has
// too few values.
Polynomials polynomials_of(const FoldedRows& rows, const Factor& quantity) {
  const Index bins = quantity.levels - 1;
  std::vector<double> shares(bins + 1), ranks(bins);
  for (Index i = 0; i < rows.count; ++i) shares[quantity.codes[i]] += rows.weights[i];
  const double weight = std::accumulate(shares.begin(), shares.end() - 1, 1e-300);
  double below = -0.5;
  for (Index k = 0; k < bins; ++k) {
    shares[k] /= weight;
    ranks[k] = below + shares[k] / 2, below += shares[k];
  }
  const auto product = [&](const std::vector<double>& a, const std::vector<double>& b) {
    double sum = 0;
    for (Index k = 0; k < bins; ++k) sum += shares[k] * a[k] * b[k];
    return sum;
  };
  std::vector<std::vector<double>> lower{std::vector<double>(bins + 1, 1)};
  Polynomials polynomials;
  for (std::vector<double>& next : polynomials) {
    next.assign(bins + 1, 0);
    for (Index k = 0; k < bins; ++k) next[k] = ranks[k] * lower.back()[k];
    for (const std::vector<double>& earlier : lower) {
      const double overlap = product(next, earlier);
      for (Index k = 0; k < bins; ++k) next[k] -= overlap * earlier[k];
    }
    const double square = product(next, next), factor = square > 1e-8 ? 1 / std::sqrt(square) : 0;
    for (double& value : next) value *= factor;
    lower.push_back(next);
  }
  return polynomials;
}

// One polynomial in one column.
struct Shape {
  Index column;
  std::vector<double> values;  // by bin, and for a shape that is fitted, by row
  double variance;             // of its coefficient among the levels
};

// Each row's value, less the mean of its level. A column that only tells the levels apart, as a
// latitude does suburbs, then has no curve to offer.
std::vector<double> within_levels(const FoldedRows& rows, const Factor& category,
                                  Callback<double(Index row)> value) {
  std::vector<double> values(rows.count), sums(category.levels), totals(category.levels, 1e-300);
  for (Index i = 0; i < rows.count; ++i) {
    sums[category.codes[i]] += rows.weights[i] * (values[i] = value(i));
    totals[category.codes[i]] += rows.weights[i];
  }
  for (Index i = 0; i < rows.count; ++i)
    values[i] -= sums[category.codes[i]] / totals[category.codes[i]];
  return values;
}

// Within a level, two rows' products of residual and shape agree only if the level has that shape.
void add_likely_shapes(const FoldedRows& rows, const Factor& category, const Factor& quantity,
                       Index column, const double* residuals, std::vector<Shape>& shapes) {
  struct Sums {
    double products, squares, sizes;
  };
  Polynomials polynomials = polynomials_of(rows, quantity);
  std::vector<std::array<Sums, kDegrees>> levels(category.levels);
  double fourths[kDegrees] = {}, own_sizes[kDegrees] = {};
  for (Index i = 0; i < rows.count; ++i) {
    for (int d = 0; d < kDegrees; ++d) {
      const double shape = polynomials[d][quantity.codes[i]], weighted = rows.weights[i] * shape;
      const double product = weighted * residuals[i], size = weighted * shape;
      Sums& sums = levels[category.codes[i]][d];
      sums.products += product, sums.squares += product * product, sums.sizes += size;
      fourths[d] += product * product * product * product, own_sizes[d] += size * size;
    }
  }
  for (int d = 0; d < kDegrees; ++d) {
    double agreement = 0, chance = -fourths[d], pairs = -own_sizes[d];
    for (const auto& level : levels) {
      const auto [products, squares, sizes] = level[d];
      agreement += products * products - squares;
      chance += squares * squares, pairs += sizes * sizes;
    }
    if (chance > 0 && pairs > 0 && agreement > kCurveEvidence * std::sqrt(2 * chance)) {
      shapes.push_back({column, std::move(polynomials[d]), agreement / pairs});
    }
  }
}

// The normal equations of an intercept and the shapes; the last column is the right-hand side.
using Equations = std::array<std::array<double, kMostShapes + 2>, kMostShapes + 1>;

void solve_in_place(Equations& system, Index size) {
  for (Index j = 0; j < size; ++j) {
    for (Index k = size; k >= j; --k) system[j][k] /= system[j][j];
    for (Index i = 0; i < size; ++i) {
      for (Index k = size; k >= j && i != j; --k) system[i][k] -= system[i][j] * system[j][k];
    }
  }
}

// A ridge regression for each level and fold, whose prior is each shape's variance.
std::vector<FoldTable> fit_shapes(const FoldedRows& rows, const Factor& category,
                                  const std::vector<Shape>& shapes, const double* residuals,
                                  double noise) {
  std::vector<Index> starts(category.levels + 2), order(rows.count);
  for (Index i = 0; i < rows.count; ++i) ++starts[category.codes[i] + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index i = 0; i < rows.count; ++i) order[starts[category.codes[i] + 1]++] = i;

  const Index size = shapes.size() + 1;
  std::vector<FoldTable> tables(shapes.size(), FoldTable(category.levels, kFolds + 1));
  for (Index level = 0; level < category.levels; ++level) {
    std::array<Equations, kFolds + 1> own{};  // the last stays empty
    for (Index at = starts[level]; at < starts[level + 1]; ++at) {
      const Index i = order[at];
      double row[kMostShapes + 2] = {1};
      for (Index j = 1; j < size; ++j) row[j] = shapes[j - 1].values[i];
      row[size] = residuals[i];
      for (Index j = 0; j < size; ++j) {
        for (Index k = 0; k <= size; ++k)
          own[rows.folds[i]][j][k] += rows.weights[i] * row[j] * row[k];
      }
    }
    for (Index left_out = 0; left_out <= kFolds; ++left_out) {
      Equations system{};
      for (Index j = 0; j < size; ++j) {
        system[j][j] = j == 0 ? 1 : noise / shapes[j - 1].variance;
        for (Index fold = 0; fold < kFolds; ++fold) {
          for (Index k = 0; k <= size && fold != left_out; ++k) system[j][k] += own[fold][j][k];
        }
      }
      solve_in_place(system, size);
      for (Index j = 1; j < size; ++j) tables[j - 1](level, left_out) = system[j][size];
    }
  }
  return tables;
}

}  // namespace

std::vector<LevelCurve> level_curves(const FoldedRows& rows, const Factor& category,
                                     const std::vector<Factor>& quantities,
                                     const double* leftover) {
  const auto centred = within_levels(rows, category, [&](Index i) { return leftover[i]; });
  const double* residuals = centred.data();
  double weight = 1e-300, squares = 0;
  for (Index i = 0; i < rows.count; ++i) {
    weight += rows.weights[i], squares += rows.weights[i] * residuals[i] * residuals[i];
  }
  const double least = std::max(kCurveShare * squares / weight, kLeastCurveVariance);
  std::vector<Shape> shapes;
  for (std::size_t j = 0; j < quantities.size(); ++j) {
    add_likely_shapes(rows, category, quantities[j], j, residuals, shapes);
  }
  std::stable_sort(shapes.begin(), shapes.end(),
                   [](const Shape& a, const Shape& b) { return a.variance > b.variance; });
  while (shapes.size() > kMostShapes || (!shapes.empty() && shapes.back().variance < least)) {
    shapes.pop_back();
  }
  if (shapes.empty()) return {};
  for (Shape& shape : shapes) {
    const std::int32_t* bins = quantities[shape.column].codes;
    shape.values = within_levels(rows, category, [&](Index i) { return shape.values[bins[i]]; });
  }

  double noise = squares / weight;
  for (const Shape& shape : shapes) noise -= shape.variance;
  noise = std::max(noise, 0.1 * squares / weight);
  std::vector<FoldTable> tables = fit_shapes(rows, category, shapes, residuals, noise);

  // What each shape gains out of fold, beside the others.
  std::vector<double> gains(shapes.size()), parts(shapes.size());
  for (Index i = 0; i < rows.count; ++i) {
    double miss = residuals[i];
    for (std::size_t j = 0; j < shapes.size(); ++j) {
      miss -= parts[j] = tables[j](category.codes[i], rows.folds[i]) * shapes[j].values[i];
    }
    for (std::size_t j = 0; j < shapes.size(); ++j) {
      gains[j] += rows.weights[i] * parts[j] * (parts[j] + 2 * miss);
    }
  }
  std::vector<LevelCurve> curves;
  for (std::size_t j = 0; j < shapes.size(); ++j) {
    if (gains[j] > least * weight) curves.push_back({shapes[j].column, std::move(tables[j])});
  }
  return curves;
}

}  // namespace robustelm

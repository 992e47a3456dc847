#include "bindings/encoding_rows.hpp"
#include "encoding/additive.hpp"
#include "encoding/level_centres.hpp"
#include "encoding/level_curves.hpp"
#include "encoding/level_means.hpp"
#include "encoding/target_scales.hpp"

namespace robustelm::bindings {

FoldedRows to_folded_rows(const SmallCodes& folds, const Doubles& weights) {
  require(weights.size() == folds.size() && all_within(folds, 0, kFolds - 1) &&
              all_within(weights, 0, kInfinity),
          "the folds and the weights don't match");
  return {folds.size(), folds.data(), weights.data()};
}

Factor to_factor(py::handle factor, const FoldedRows& rows) {
  const auto fields = factor.cast<py::tuple>();
  const auto codes = fields[0].cast<FactorCodes>();
  const Index levels = fields[1].cast<Index>();
  require(codes.is(fields[0]) && codes.size() == rows.count && levels > 0 &&
              all_within(codes, 0, levels - 1),
          "the levels and the rows don't match");
  return {codes.data(), levels, fields[2].cast<bool>()};
}

std::vector<Factor> to_factors(const py::list& factors, const FoldedRows& rows) {
  std::vector<Factor> views;
  for (const py::handle factor : factors) views.push_back(to_factor(factor, rows));
  return views;
}

std::vector<const double*> to_series(const Doubles& matrix, const FoldedRows& rows) {
  require(matrix.ndim() == 2 && matrix.shape(1) == rows.count, "the targets don't match the rows");
  std::vector<const double*> series;
  for (Index k = 0; k < matrix.shape(0); ++k) series.push_back(matrix.data() + k * rows.count);
  return series;
}

namespace {

py::tuple scales_of_targets(const Doubles& targets, const Doubles& sample) {
  require(sample.size() > 0 && all_within(sample, -kInfinity, kInfinity), "there is no sample");
  TargetScales scales = without_gil(1, [&](const Runtime&) {
    return target_scales(targets.data(), targets.size(),
                         {sample.data(), sample.data() + sample.size()});
  });
  return py::make_tuple(to_array(std::move(scales.places)), to_array(std::move(scales.ranks)));
}

py::array bins_of_ranks(const Doubles& values) {
  FactorCodes bins(values.size());
  rank_bins(values.data(), values.size(), bins.mutable_data());
  return bins;
}

py::tuple means_of_levels(const SmallCodes& folds, const Doubles& weights, py::handle category,
                          const Doubles& scores) {
  const FoldedRows rows = to_folded_rows(folds, weights);
  const Factor factor = to_factor(category, rows);
  const std::vector<const double*> series = to_series(scores, rows);
  std::vector<LevelSums::Effects> effects;
  FoldTable frequencies = without_gil(1, [&](const Runtime&) {
    const LevelSums sums(rows, factor);
    for (const double* each : series) effects.push_back(sums.shrunken_means(each));
    return sums.log_frequencies();
  });
  py::list tables;
  double evidence = 0;
  for (LevelSums::Effects& each : effects) {
    tables.append(to_array(std::move(each.table)));
    evidence = std::max(evidence, each.evidence);
  }
  return py::make_tuple(tables, evidence, to_array(std::move(frequencies)));
}

py::array centres_of_levels(const SmallCodes& folds, const Doubles& weights, py::handle category,
                            const Doubles& places, int threads) {
  const FoldedRows rows = to_folded_rows(folds, weights);
  const Factor factor = to_factor(category, rows);
  require(places.size() == rows.count && all_within(places, 0, 1), "the places are out of range");
  return to_array(without_gil(
      threads,
      [&](const Runtime& runtime) { return level_centres(runtime, rows, factor, places.data()); },
      3e4 * factor.levels + 30.0 * rows.count));
}

py::tuple leftover_of(const SmallCodes& folds, const Doubles& weights, const py::list& factors,
                      const Doubles& targets, bool robust) {
  const FoldedRows rows = to_folded_rows(folds, weights);
  const std::vector<Factor> columns = to_factors(factors, rows);
  require(targets.size() == rows.count, "the targets don't match the rows");
  const Leftover left = without_gil(
      1, [&](const Runtime&) { return leftover(rows, columns, targets.data(), robust); });
  return py::make_tuple(Doubles(rows.count, left.residuals.data()),
                        Doubles(rows.count, left.weights.data()));
}

py::list curves_of_levels(const SmallCodes& folds, const Doubles& weights, py::handle category,
                          const py::list& quantities, const Doubles& residuals) {
  const FoldedRows rows = to_folded_rows(folds, weights);
  const Factor factor = to_factor(category, rows);
  const std::vector<Factor> columns = to_factors(quantities, rows);
  require(residuals.size() == rows.count, "the residuals don't match the rows");
  py::list curves;
  for (LevelCurve& curve : without_gil(1, [&](const Runtime&) {
         return level_curves(rows, factor, columns, residuals.data());
       })) {
    curves.append(py::make_tuple(curve.column, to_array(std::move(curve.coefficients))));
  }
  return curves;
}

}  // namespace

void bind_levels(py::module_& module) {
  module.attr("rank_knots") = kRankKnots;
  module.def("target_scales", scales_of_targets);
  module.def("rank_bins", bins_of_ranks);
  module.def("level_means", means_of_levels);
  module.def("level_centres", centres_of_levels);
  module.def("leftover", leftover_of);
  module.def("level_curves", curves_of_levels);
}

}  // namespace robustelm::bindings

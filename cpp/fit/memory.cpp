#include "fit/memory.hpp"

#include <cmath>

#include "auto/options.hpp"
#include "auto/wide_sparse.hpp"
#include "pilot/settings.hpp"

namespace robustelm {
namespace {

constexpr double kBytesPerValue = sizeof(double);
// Rows of every layer that are being projected at a time.
constexpr double kRowsInFlight = 100;

// What Auto keeps for each row: its bins, its bookkeeping, and each output's folds and beliefs.
constexpr double kAutoBytesPerRow = 150, kAutoBytesPerTarget = 350;

double sampled_rows(double rows, Index wanted, double columns) {
  return std::min<double>(rows, affordable_rows(wanted, static_cast<Index>(columns)));
}

struct LayerSizes {
  double features, weights = 0, widths;
};

LayerSizes layer_sizes(double columns, double usual_width, const FitOptions& options) {
  LayerSizes sizes{columns, 0, columns};
  if (!options.hidden) return sizes;
  const bool automatic = options.method.algorithm == Algorithm::automatic;
  const auto add_layer = [&](double width) {
    sizes.weights += sizes.features * width;
    sizes.widths += width;
    sizes.features = width;
  };
  for (const Index width : options.hidden->widths) add_layer(width);
  if (options.hidden->widths.empty()) add_layer(usual_width);
  if (options.hidden->direct.value_or(automatic && columns <= kMostDirectInputs))
    sizes.features += columns;
  return sizes;
}

}  // namespace

MemoryNeed memory_need(Index row_count, Index column_count, Index output_count,
                       const FitOptions& options, bool sparse) {
  const double rows = row_count, columns = column_count, outputs = output_count;
  const Method& method = options.method;
  const bool automatic = method.algorithm == Algorithm::automatic;
  const AutoOptions plan = AutoOptions::of(options, std::max<Index>(row_count, 1), column_count,
                                           traits_of(options, output_count));
  const double usual_width = automatic ? plan.smooth.search.widest : kDefaultWidth;
  const LayerSizes layers = layer_sizes(columns, usual_width, options);
  const double features = layers.features;

  const bool steered =
      automatic && options.hidden && options.hidden->widths.size() <= 1 && !options.hidden->init;
  const bool dual = rows < features && !steered && !method.l1_penalty;
  // The targets are columns of the Gram matrix too, so many outputs cost as many features do.
  const double side = dual ? rows : features, gram = std::pow(features + 1 + outputs, 2);
  double system = dual ? 2 * side * (side + features) : gram + side * side;
  system += 4 * features * outputs;
  double network = 3 * layers.weights + kRowsInFlight * layers.widths;

  MemoryNeed need;
  need.features = features;
  need.sums = kBytesPerValue * gram / 2;
  need.pass = kBytesPerValue * (network + 2 * gram + 2 * features * features);
  const double row_of_h = (options.precision == Precision::float32 ? 4 : 8) * features;
  if (automatic) {
    const double searched = searched_columns(column_count, sparse, options);
    // The search holds three copies of its sample, and twice the layer as candidates.
    system += sampled_rows(rows, plan.sample_rows, searched) *
              (3 * searched + 2 * features + 12 * outputs);
    system += 11 * side * side + gram;
    network += 9 * layer_sizes(searched, usual_width, options).weights;
    // H is made for some of the rows only, from a copy of their inputs.
    const double share = std::min(plan.smooth.rows / std::max(rows, 1.0), 1.0);
    need.per_row = share * (row_of_h + (share < 1 && !sparse ? kBytesPerValue * columns : 0)) +
                   std::min<double>(columns, kMostBinnedColumns) + kAutoBytesPerRow +
                   kAutoBytesPerTarget * outputs;
  } else {
    if (has_automatic_settings(method) || method.robust_start) {
      system += sampled_rows(rows, usual_sample_rows(row_count), features) *
                    (3 * features + 12 * outputs) +
                (dual ? 0 : gram);
    }
    if (method.algorithm == Algorithm::reselm && method.accelerate && !dual) {
      system += gram + side * side / 2;  // the Hessian
    }
    need.per_row = row_of_h + kBytesPerValue * (6 * outputs + 6);
  }
  need.fixed = kBytesPerValue * (network + system);
  return need;
}

}  // namespace robustelm

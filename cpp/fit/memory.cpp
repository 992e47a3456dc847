#include "fit/memory.hpp"

#include <cmath>

#include "auto/settings.hpp"

namespace robustelm {
namespace {

constexpr double kBytesPerValue = sizeof(double);
// Rows of every layer that are being projected at a time.
constexpr double kRowsInFlight = 100;

double tuning_rows(double rows, double columns) {
  return std::min(
      {rows, std::clamp(rows / 8, 8192.0, 16384.0), std::max(1024.0, 0x1p22 / columns)});
}

double widest_automatic_layer(double rows) {
  const double most = 3.8 * std::sqrt(std::max(8192.0, tuning_rows(rows, 1)));
  return std::floor(std::max(140.0, std::min(6 * std::sqrt(rows), most)));
}

struct LayerSizes {
  double features, weights = 0, widths;
};

LayerSizes layer_sizes(double rows, double columns, const FitOptions& options) {
  LayerSizes sizes{columns, 0, columns};
  if (!options.hidden) return sizes;
  const bool automatic = options.method.algorithm == Algorithm::automatic;
  std::vector<double> widths(options.hidden->widths.begin(), options.hidden->widths.end());
  if (widths.empty()) widths = {automatic ? widest_automatic_layer(rows) : kDefaultWidth};
  for (const double width : widths) {
    sizes.weights += sizes.features * width;
    sizes.widths += width;
    sizes.features = width;
  }
  if (options.hidden->direct.value_or(automatic && columns <= 1024)) sizes.features += columns;
  return sizes;
}

}  // namespace

MemoryNeed memory_need(Index row_count, Index column_count, Index output_count,
                       const FitOptions& options) {
  const double rows = row_count, columns = column_count, outputs = output_count;
  const Method& method = options.method;
  const bool automatic = method.algorithm == Algorithm::automatic;
  const LayerSizes layers = layer_sizes(rows, columns, options);
  const double features = layers.features;

  const bool steered =
      automatic && options.hidden && options.hidden->widths.size() <= 1 && !options.hidden->init;
  const bool dual = rows < features && !steered && !method.l1_penalty;
  // The targets are columns of the Gram matrix too, so many outputs cost as many features do.
  const double side = dual ? rows : features, gram = std::pow(features + 1 + outputs, 2);
  double system = dual ? 2 * side * (side + features) : gram + side * side;
  system += 4 * features * outputs;
  double network = 3 * layers.weights + kRowsInFlight * layers.widths;
  double vectors = 6 * outputs + 6;

  MemoryNeed need;
  need.features = features;
  need.sums = kBytesPerValue * gram / 2;
  need.pass = kBytesPerValue * (network + 2 * gram + 2 * features * features);
  if (automatic) {
    // The search holds three copies of its sample, and twice the layer as candidates.
    system += tuning_rows(rows, columns) * (3 * columns + 2 * features + 12 * outputs);
    system += 11 * side * side + gram;
    network += 9 * layers.weights;
    vectors += 20;
  } else if (has_automatic_settings(method) || method.robust_start) {
    system += tuning_rows(rows, features) * (3 * features + 12 * outputs) + (dual ? 0 : gram);
  }
  const double feature_bytes = options.precision == Precision::float32 ? 4 : 8;
  need.per_row = feature_bytes * features + kBytesPerValue * vectors;
  need.fixed = kBytesPerValue * (network + system);
  return need;
}

}  // namespace robustelm

#include "search/scoring.hpp"

#include <cmath>

#include "data/selection.hpp"
#include "kernels/product.hpp"
#include "solvers/reweighting.hpp"

namespace robustelm {
namespace {

constexpr double kWelschWidth = 3;

// The residual norms of some settings, in the first fold's unit: settings x held-out rows.
Matrix held_out_norms(const std::vector<HeldOut>& folds, Index first, Index count, Index held_out) {
  Matrix norms(count, held_out);
  Index position = 0;
  for (const HeldOut& fold : folds) {
    const ScoredRows& scored = *fold.among;
    const Index outputs = scored.targets.cols(), features = scored.design.columns();
    const double unit = scored.unit / folds[0].among->unit;
    Matrix columns(features + 1, count * outputs);
    Matrix rows(kBlockRows, features), fitted(kBlockRows, padded<double>(columns.cols()));
    for (Index s = 0; s < count; ++s) {
      columns.middleCols(s * outputs, outputs) = fold.coefs[first + s].transpose();
    }
    const PackedMatrix<double> packed(columns.topRows(features), &columns(features, 0));
    const Blocks blocks{static_cast<Index>(fold.rows.size()), kBlockRows};
    for (Index block = 0; block < blocks.count(); ++block) {
      const Index *ids = &fold.rows[blocks.begin(block)], length = blocks.length(block);
      for (Index i = 0; i < length; ++i) rows.row(i) = scored.design.block(ids[i], 1);
      packed.multiply(rows.data(), features, length, fitted.data(), fitted.cols());
      for (Index i = 0; i < length; ++i, ++position) {
        const Eigen::Map<const Matrix> each(&fitted(i, 0), count, outputs);
        norms.col(position) = unit * row_norms(each.rowwise() - scored.targets.row(ids[i]));
      }
    }
  }
  require_no_overflow(!norms.hasNaN());
  return norms;
}

}  // namespace

Vector score(const Runtime& runtime, const std::vector<HeldOut>& folds, Scoring scoring) {
  const ScoredRows& first_rows = *folds[0].among;
  Index count = 0;
  for (const HeldOut& fold : folds) count += fold.rows.size();
  Vector weights(count), verified(count);  // the second has only the verified rows' weights
  Index position = 0;
  for (const HeldOut& fold : folds) {
    const ScoredRows& scored = *fold.among;
    for (const Index row : fold.rows) {
      weights[position] = scored.weights[row];
      verified[position++] =
          scored.verified.size() ? scored.verified[row] * scored.weights[row] : 0;
    }
  }

  // Residuals are recomputed for each measure, a few settings at a time, to bound the memory.
  const Blocks groups{static_cast<Index>(folds[0].coefs.size()), 2 * kTileBytes / 8};
  const auto measure = [&](const auto& of_norms) {
    Vector result(groups.rows);
    const double flops = 2.0 * groups.rows * weights.size() * first_rows.design.columns();
    runtime.run(runtime.threads_for(groups.count(), flops), groups.count(), [&](Index group, int) {
      const Index first = groups.begin(group);
      const Matrix norms = held_out_norms(folds, first, groups.length(group), weights.size());
      for (Index s = 0; s < norms.rows(); ++s) {
        result[first + s] = of_norms(norms.row(s).transpose());
      }
    });
    return result;
  };

  Vector losses;
  if (scoring == Scoring::rmse) {
    losses = measure([&](const Vector& norms) { return weights.dot(norms.cwiseAbs2()); });
  } else {
    const Vector medians =
        measure([&](const Vector& norms) { return quantile(norms, weights, 0.5); });
    const double least = least_deviation(first_rows.design.precision());
    const double sigma = kWelschWidth * std::max(medians.minCoeff(), least);
    const Vector others = weights - verified;
    losses = measure([&](const Vector& norms) {
      return weigh_exponentially(norms, others, sigma).loss +
             verified.cwiseProduct(norms).dot(norms);
    });
  }
  return (losses / weights.sum()).cwiseSqrt() * first_rows.unit;
}

}  // namespace robustelm

#include "search/scoring.hpp"

#include <cmath>

#include "data/selection.hpp"
#include "kernels/product.hpp"
#include "solvers/reweighting.hpp"

namespace robustelm {
namespace {

constexpr double kWelschWidth = 3;

// The residual norms of some settings: settings x held-out rows.
Matrix held_out_norms(const Problem& judge, const std::vector<HeldOut>& folds, Index first,
                      Index count, Index held_out) {
  const Index outputs = judge.outputs(), features = judge.features();
  Matrix norms(count, held_out), columns(features + 1, count * outputs);
  Matrix rows(kBlockRows, features), fitted(kBlockRows, padded<double>(columns.cols()));
  Index position = 0;
  for (const HeldOut& fold : folds) {
    for (Index s = 0; s < count; ++s) {
      columns.middleCols(s * outputs, outputs) = fold.coefs[first + s].transpose();
    }
    const PackedMatrix<double> packed(columns.topRows(features), &columns(features, 0));
    const Blocks blocks{static_cast<Index>(fold.rows.size()), kBlockRows};
    for (Index block = 0; block < blocks.count(); ++block) {
      const Index *ids = &fold.rows[blocks.begin(block)], length = blocks.length(block);
      for (Index i = 0; i < length; ++i) rows.row(i) = judge.design.block(ids[i], 1);
      packed.multiply(rows.data(), features, length, fitted.data(), fitted.cols());
      for (Index i = 0; i < length; ++i, ++position) {
        const Eigen::Map<const Matrix> each(&fitted(i, 0), count, outputs);
        norms.col(position) = row_norms(each.rowwise() - judge.targets.row(ids[i]));
      }
    }
  }
  require_no_overflow(!norms.hasNaN());
  return norms;
}

}  // namespace

Vector score(const Problem& judge, const std::vector<HeldOut>& folds, Scoring scoring) {
  std::vector<double> pooled;
  for (const HeldOut& fold : folds) {
    for (const Index row : fold.rows) pooled.push_back(judge.weights[row]);
  }
  const Vector weights = Eigen::Map<const Vector>(pooled.data(), pooled.size());

  // Residuals are recomputed for each measure, a few settings at a time, to bound the memory.
  const Blocks groups{static_cast<Index>(folds[0].coefs.size()), 2 * kTileBytes / 8};
  const auto measure = [&](const auto& of_norms) {
    Vector result(groups.rows);
    const double flops = 2.0 * groups.rows * weights.size() * judge.features();
    const Runtime& runtime = judge.runtime();
    runtime.run(runtime.threads_for(groups.count(), flops), groups.count(), [&](Index group, int) {
      const Index first = groups.begin(group);
      const Matrix norms =
          held_out_norms(judge, folds, first, groups.length(group), weights.size());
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
    const double sigma = kWelschWidth * floored_deviation(judge, medians.minCoeff());
    losses = measure(
        [&](const Vector& norms) { return weigh_exponentially(norms, weights, sigma).loss; });
  }
  return (losses / weights.sum()).cwiseSqrt();
}

}  // namespace robustelm

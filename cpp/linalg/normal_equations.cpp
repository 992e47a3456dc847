#include "linalg/normal_equations.hpp"

#include <cmath>

namespace robustelm {

Matrix zero_gram(Index size) {
  Matrix gram(gram_rows(size), gram_stride(size));
  advise_huge_pages(gram.data(), gram.size() * sizeof(double));
  gram.setZero();
  return gram;
}

double gram_rounding(Precision arithmetic, Index size, Index depth) {
  // Errors of separate float32 slices average out, but less so where rows repeat.
  const double slices = std::clamp<double>(depth / kGramDepth, 1, 16);
  const double averaging = arithmetic == Precision::float32 ? std::sqrt(slices) : 1;
  return 6 * rounding_unit(arithmetic) * std::sqrt(static_cast<double>(size)) / averaging;
}

bool NormalEquations::factor(const Runtime& runtime, const Moments& moments,
                             const Vector& penalties, bool intercept) {
  const Index features = moments.features();
  const Matrix& sums = moments.sums;
  // The system is about the features' mean, which eliminates the intercept, or else about zero.
  // Moving there by o gives G - s o' - o m', with s and m their weighted sums before and after.
  const double reciprocal = intercept ? 1 / moments.weight() : 0;
  const Vector totals = sums.col(features).head(features);
  const Vector targets = sums.row(features).segment(features + 1, moments.outputs);
  const Vector offsets = intercept ? Vector(totals * reciprocal) : Vector(-moments.shift);
  const Vector moved_totals =
      intercept ? Vector(Vector::Zero(features)) : Vector(totals - moments.weight() * offsets);
  centre_ = {moments.shift + offsets, reciprocal};
  levels_ = intercept ? Vector(targets * reciprocal) : Vector(Vector::Zero(moments.outputs));
  right_sides_ = sums.block(0, features + 1, features, moments.outputs).transpose() -
                 targets.lazyProduct(offsets.transpose());

  return factor_.factor(runtime, features, [&](Index row, Index first, Index count, double* out) {
    const double *gram = &sums(row, first), *offset = &offsets[first];
    const double *moved = &moved_totals[first], total = totals[row], own_offset = offsets[row];
    for (Index j = 0; j < count; ++j) out[j] = gram[j] - total * offset[j] - own_offset * moved[j];
    if (first == row) out[0] += penalties[row];
  });
}

Matrix NormalEquations::solve(const Matrix& gradient) const {
  return centre_.solve(gradient, [&](const Matrix& centred) { return factor_.solve(centred); });
}

double NormalEquations::error(double rounding, const Vector& magnitudes, const Vector& penalties,
                              double good_enough) const {
  if (penalties.minCoeff() > 0) {
    const double bound = rounding * magnitudes.cwiseQuotient(penalties).maxCoeff();
    if (bound <= good_enough) return bound;
  }
  return rounding * factor_.amplification(magnitudes);
}

}  // namespace robustelm

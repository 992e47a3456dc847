#include "simple_errors/target_frame.hpp"

#include "data/bulk.hpp"
#include "data/selection.hpp"

namespace robustelm {
namespace {

constexpr double kFurthestTarget = 1e6;

// Too few exceptions to a constant to learn anything from.
bool are_spikes(Index exceptions, Index rows) {
  return 5 * exceptions <= rows && exceptions <= std::max<Index>(2, rows / 200);
}

}  // namespace

TargetFrame TargetFrame::of(const Eigen::Ref<const Matrix>& y, const Vector& weights,
                            bool intercept) {
  TargetFrame frame{Vector(y.cols()), 0, intercept};
  for (Index k = 0; k < y.cols(); ++k) {
    frame.median[k] = weighted_quantile(y.col(k), weights, 0.5);
  }
  const Vector distances = frame.distances(y);
  if (!are_spikes((distances.array() > 0).count(), y.rows())) frame.reach = bulk_reach(distances);
  return frame;
}

Vector TargetFrame::distances(const Eigen::Ref<const Matrix>& y) const {
  return (y.rowwise() - median.transpose()).cwiseAbs().rowwise().maxCoeff().cwiseMin(1e307);
}

TargetScale TargetFrame::scale() const {
  const double size = median.cwiseAbs().maxCoeff();
  const double unit = intercept && reach > 0 ? reach : std::max(reach, size);
  return {intercept ? median : Vector::Zero(median.size()), unit > 0 ? std::max(unit, 1e-300) : 1};
}

FramedTargets TargetFrame::apply(const Eigen::Ref<const Matrix>& y) const {
  const Vector tame = (distances(y).array() <= kWildGap * reach).cast<double>();
  return {scale().apply(y, kFurthestTarget), tame, tame};
}

}  // namespace robustelm

#include "likelihood/working.hpp"

namespace robustelm {
namespace {

// Where the mean is near 0 the link is nearly flat, and its own slope would make residuals explode.
constexpr double kLeastWorkingRoot = 0.5;
constexpr double kMostPull = 2, kMostSlopeWeight = 5;

}  // namespace

Array means_of(const Link& link, const Array& scores) {
  return scores.unaryExpr([&](double score) { return link.mean(score); });
}

Array scores_of(const Link& link, const Array& y) {
  return link.power == 1 ? y : root_of((y / link.unit).max(-1e100).min(1e100), link.power);
}

WorkingRows linearise(const Link& link, const Array& y, const Array& scores, const Array& beliefs) {
  const auto believed = beliefs >= kLeastBelieved;
  WorkingRows rows{believed.select(y - means_of(link, scores), 0.0), believed.select(beliefs, 0.0)};
  if (link.power == 1) return rows;
  const Array roots =
      scores.max(link.power == 2 ? kLeastWorkingRoot : std::sqrt(kLeastWorkingRoot));
  const Array slopes = link.power == 2 ? roots : Array(roots.cube());
  rows.residuals /= link.power * link.unit * slopes;
  // Far out in a long tail, a row may pull only a few times as hard as its root would.
  const Array gaps = root_of((rows.residuals * link.power * slopes).max(0.0), link.power);
  rows.residuals = rows.residuals.min(kMostPull * (gaps + 1));
  // Between equal weights, which suit the root's noise, and squared slopes, which suit errors in y.
  rows.weights *= slopes.min(kMostSlopeWeight);
  return rows;
}

}  // namespace robustelm

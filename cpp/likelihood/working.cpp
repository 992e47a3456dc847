#include "likelihood/working.hpp"

#include "auto/knob.hpp"

namespace robustelm {
namespace {

// A belief below this counts as 0, so that a wild target has no pull at all.
constexpr double kLeastBelieved = 1e-4;
// Where the mean is near 0 the link is nearly flat, and its own slope would make residuals explode.
constexpr double kLeastWorkingRoot = 0.5;
constexpr double kMostPull = 2;

}  // namespace

Array means_of(const Link& link, const Array& scores) {
  return scores.unaryExpr([&](double score) { return link.mean(score); });
}

Array scores_of(const Link& link, const Array& y) {
  return link.power == 1 ? y : root_of((y / link.unit).max(-1e100).min(1e100), link.power);
}

WorkingRows linearise(const Link& link, const Array& y, const Array& scores, const Array& beliefs,
                      const Array& widening) {
  const auto believed = beliefs >= kLeastBelieved;
  WorkingRows rows{believed.select(y - means_of(link, scores), 0.0), believed.select(beliefs, 0.0)};
  static const double wpow = knob("wpow", 0), spow = knob("spow", 1), floor = knob("floor", kLeastWorkingRoot);
  if (wpow != 0) rows.weights *= widening.pow(-wpow);
  if (link.power == 1) return rows;
  const Array roots = scores.max(link.power == 2 ? floor : std::sqrt(floor));
  const Array slopes = link.power == 2 ? roots : Array(roots.cube());
  rows.residuals /= link.power * link.unit * slopes;
  // Far out in a long tail, a row may pull only a few times as hard as its root would.
  const Array gaps = root_of((rows.residuals * link.power * slopes).max(0.0), link.power);
  rows.residuals = rows.residuals.min(knob("pull", kMostPull) * (gaps + 1));
  if (spow != 0) rows.weights *= slopes.min(5.0).pow(spow);
  return rows;
}

}  // namespace robustelm

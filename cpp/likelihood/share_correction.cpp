#include "likelihood/share_correction.hpp"

#include <algorithm>
#include <cmath>

namespace robustelm {
namespace {

constexpr Index kPoints = 41;
// The imaginary rows that pull a knot toward the others, and all of them toward the model.
constexpr double kKnotPriorRows = 200, kModelPriorRows = 200;

// The model's shares at which the true ones are kept. They are closest at the ends.
const Array& points() {
  static const Array shares = Array::LinSpaced(kPoints, 0, EIGEN_PI / 2).sin().square();
  return shares;
}

// The broken line through (from(k), to(k)), at x. Both rise from 0 to 1.
template <class From, class To>
double follow_line(const From& from, const To& to, double x) {
  Index low = 0, high = kPoints - 1;
  while (high - low > 1) (from((low + high) / 2) < x ? low : high) = (low + high) / 2;
  const double part = (x - from(low)) / std::max(from(high) - from(low), 1e-300);
  return to(low) + std::clamp(part, 0.0, 1.0) * (to(high) - to(low));
}

}  // namespace

ShareCorrection ShareCorrection::of(const Places& places, const Array& below, const Array& up_to,
                                    const Array& weights) {
  // A row at an atom or a count is spread evenly over the shares that its value takes up.
  const Array steepness = 1 / (up_to - below).max(1e-12);
  Eigen::ArrayXXd rows(kPoints, places.knots());
  for (Index point = 1; point + 1 < kPoints; ++point) {
    rows.row(point) =
        places.collect(weights * ((points()[point] - below) * steepness).max(0.0).min(1.0));
  }
  rows.row(0) = 0;
  rows.row(kPoints - 1) = places.collect(weights);

  const Array all = rows.rowwise().sum() + kModelPriorRows * points();
  ShareCorrection result;
  Eigen::ArrayXXd& shares = result.shares_ =
      rows.colwise() + kKnotPriorRows * all / all[kPoints - 1];
  const Index others = places.knots() - 1;
  shares.leftCols(others) += rows.rightCols(others) / 2;
  shares.rightCols(others) += rows.leftCols(others) / 2;
  shares = (shares.rowwise() / shares.row(kPoints - 1).eval()).min(1.0);
  return result;
}

ShareCorrection ShareCorrection::from_state(const State& state, Index knots) {
  ShareCorrection result;
  if (state.array("true_shares", State::kAnyLength).size() == 0) return result;
  result.shares_ = state.array("true_shares", kPoints * knots, 0, 1).reshaped(kPoints, knots);
  return result;
}

void ShareCorrection::save(State& state) const {
  state.put("true_shares", Array(shares_.reshaped()));
}

double ShareCorrection::apply(const Places& places, Index row, double share) const {
  if (shares_.size() == 0) return share;
  return follow_line(points(), [&](Index k) { return places.at(row, shares_.row(k)); }, share);
}

double ShareCorrection::undo(const Places& places, Index row, double share) const {
  if (shares_.size() == 0) return share;
  return follow_line([&](Index k) { return places.at(row, shares_.row(k)); }, points(), share);
}

}  // namespace robustelm

#include "likelihood/student_law.hpp"

#include <algorithm>
#include <cmath>

#include "data/bulk.hpp"
#include "data/selection.hpp"

namespace robustelm {
namespace {

// Odd degrees of freedom, whose densities need no logarithm; and each one's 85th percentile.
constexpr int kTails[] = {3, 7, 15, 63}, kTailCount = 4;
constexpr double kTailReach[] = {1.250, 1.119, 1.074, 1.045};

// The imaginary rows that pull a knot toward the others, and the skew toward none.
constexpr double kCentrePrior = 30, kScalePrior = 7.5, kSkewPrior = 50;
constexpr double kFewLawRows = 60;
// A longer side than this would pass one-sided errors off as noise.
constexpr double kMostLogSkew = 1;
// On a grid, a narrower law would have more than a probability of 1 to hand out.
constexpr double kLeastSteps = 0.5, kLeastFloorPart = 0.1;
constexpr double kLeastTarget = 0.002, kFurthest = 1e12;
constexpr Index kShareCount = 401;

// Each knot's estimate from `rows` rows, pulled toward `common`.
Array pooled(const Array& estimates, const Array& rows, double common, double prior) {
  // On a few dozen rows, a knot of their own would let a few outliers pass for noise.
  prior *= 1 + std::pow(kFewLawRows / (rows.sum() + 1), 2);
  return (rows * estimates + prior * common) / (rows + prior);
}

double mean_by(const Array& values, const Array& rows, double prior = 1e-9) {
  return (rows * values).sum() / (rows.sum() + prior);
}

class StudentLaw final : public Law {
 public:
  StudentLaw(int power, double step, double least_scale)
      : power_(power), step_(step), least_scale_(least_scale) {}

  StudentLaw(const State& state, Index knots)
      : power_(static_cast<int>(state.number("power", 1, 4))),
        tail_(static_cast<int>(state.number("tail", 0, kTailCount - 1))),
        step_(state.number("step", 0, 1e100)),
        least_scale_(state.number("least_scale", 1e-100, 1)),
        offsets_(state.array("offsets", knots, -1e100, 1e100)),
        log_scales_(state.array("log_scales", knots, -300, 300)),
        log_skews_(state.array("log_skews", knots, -kMostLogSkew, kMostLogSkew)),
        quantiles_(state.array("quantiles", kShareCount, -1e100, 1e100)) {
    State::require(power_ != 3, "power");
    State::require(std::is_sorted(quantiles_.begin(), quantiles_.end()), "quantiles");
  }

  void save(State& state) const override {
    state.put("power", power_);
    state.put("tail", tail_);
    state.put("step", step_);
    state.put("least_scale", least_scale_);
    state.put("offsets", offsets_);
    state.put("log_scales", log_scales_);
    state.put("log_skews", log_skews_);
    state.put("quantiles", quantiles_);
  }

  int power() const override { return power_; }

  void describe(Outlook& rows) const override {
    rows.centre = rows.level + rows.places.interpolate(offsets_);
    const Array least = least_scales(rows);
    const auto side = [&](double sign) -> Array {
      const Array scales = (log_scales_ + sign / 2 * log_skews_).exp();
      return (rows.places.interpolate(scales) * rows.widening).max(least);
    };
    rows.below = side(-1);
    rows.above = side(1);
  }

  Array density(const Outlook& rows, const Array& y) const override {
    const double tail = kTails[tail_];
    const Array roots = root_of(y, power_);
    Array falls = student_weights(standardise(rows, roots));
    for (int exponent = 1; 2 * exponent <= kTails[tail_]; exponent *= 2) falls *= falls;
    const double peak =
        std::tgamma((tail + 1) / 2) / std::tgamma(tail / 2) / std::sqrt(EIGEN_PI * tail);
    falls *= 2 * peak / (rows.below + rows.above);
    return power_ == 1 ? falls : (y < 0).select(0.0, falls * slopes(roots));
  }

  Array rough_shares_below(const Outlook& rows, const Array& y) const override {
    const Array scores = standardise(rows, root_of(y, power_));
    const Array sides = (scores < 0).select(rows.below, rows.above);
    const Array shares =
        (rows.below + sides * (2 * rough_normal_shares(scores / kTailReach[tail_]) - 1)) /
        (rows.below + rows.above);
    return power_ == 1 ? shares : (y <= 0).select(0.0, shares);
  }

  double share_below(const Outlook& rows, Index row, double y) const override {
    if (power_ > 1 && y <= 0) return 0;
    const double gap = (power_ == 1 ? y : std::pow(y, 1.0 / power_)) - rows.centre[row];
    const double score = gap / (gap < 0 ? rows.below[row] : rows.above[row]);
    const Index next =
        std::lower_bound(quantiles_.begin(), quantiles_.end(), score) - quantiles_.begin();
    if (next == 0 || next == kShareCount) return next > 0;
    const double beyond = (quantiles_[next] - score) / (quantiles_[next] - quantiles_[next - 1]);
    return (next - beyond) / (kShareCount - 1);
  }

  double quantile(const Outlook& rows, Index row, double share) const override {
    const double place = (share > 0 ? std::min(share, 1.0) : 0) * (kShareCount - 1);
    const Index left = std::min(static_cast<Index>(place), kShareCount - 2);
    const double score =
        quantiles_[left] + (place - left) * (quantiles_[left + 1] - quantiles_[left]);
    const double root = rows.centre[row] + score * (score < 0 ? rows.below[row] : rows.above[row]);
    return power_of(power_ == 1 ? root : std::max(root, 0.0), power_);
  }

  LawPointer started(const Outlook& rows, const Array& y, const Array& weights) const override {
    const auto next = std::make_shared<StudentLaw>(*this);
    const Vector gaps = root_of(y, power_) - rows.level, counts = weights.max(1e-12);
    const double offset = robustelm::quantile(gaps, counts, 0.5);
    const Vector sizes = (gaps.array() - offset).abs() / rows.widening;
    const double scale = std::max(1.3 * robustelm::quantile(sizes, counts, 0.5), least_scale_);
    const Index knots = rows.places.knots();
    next->tail_ = y.size() < kFewLawRows;  // so few rows can't show heavy tails, only outliers
    next->offsets_ = Array::Constant(knots, offset);
    next->log_scales_ = Array::Constant(knots, std::log(scale));
    next->log_skews_ = Array::Zero(knots);
    return next;
  }

  // Expectation-maximisation, with Student's t as a mixture of normal laws.
  LawPointer stepped(const Outlook& rows, const Array& y, const Array& weights) const override {
    const auto next = std::make_shared<StudentLaw>(*this);
    const Array scores = standardise(rows, root_of(y, power_));
    const Array says = weights * student_weights(scores), squares = says * scores.square();
    const Array precisions = (scores < 0).select(rows.below, rows.above).inverse();
    const Array counts = rows.places.collect(says);
    if (!(counts.sum() > 1e-6)) return next;

    // In scales, so that a quiet level isn't pulled by the offsets of a noisy one.
    const Array scales = log_scales_.exp();
    const Array moves = rows.places.collect(says * scores * precisions) /
                        (rows.places.collect(says * precisions.square()) + 1e-300);
    const Array offsets = (offsets_ + moves) / scales;
    next->offsets_ = scales * pooled(offsets, counts, mean_by(offsets, counts), kCentrePrior);

    const Array all = rows.places.collect(squares) + 1e-3 * counts + 1e-9;
    const Array upper =
        rows.places.collect((scores > 0).select(squares, 0.0)) + 5e-4 * counts + 5e-10;
    const Array skews = (2 * log_skews_ + (upper / (all - upper)).log()) / 3;
    next->log_skews_ = pooled(skews, counts, mean_by(skews, counts, kSkewPrior), kSkewPrior)
                           .max(-kMostLogSkew)
                           .min(kMostLogSkew);
    const Array widen = (next->log_skews_ - log_skews_).exp();
    const Array logs =
        log_scales_ + ((upper / widen + (all - upper) * widen) / (counts + 1e-9)).log() / 2;
    // Below the grid's floor a scale has no effect, so it would sink without end and not come back.
    const Array floors = rows.places.collect(says * least_scales(rows)) / (counts + 1e-9);
    next->log_scales_ = pooled(logs, counts, mean_by(logs, counts), kScalePrior)
                            .max((kLeastFloorPart * floors).max(least_scale_).log());
    return next;
  }

  std::vector<LawPointer> neighbours() const override {
    std::vector<LawPointer> laws;
    for (const int tail : {tail_ - 1, tail_ + 1}) {
      if (tail < 0 || tail >= kTailCount) continue;
      const auto next = std::make_shared<StudentLaw>(*this);
      next->tail_ = tail;
      next->log_scales_ += std::log(kTailReach[tail_] / kTailReach[tail]);
      laws.push_back(next);
    }
    return laws;
  }

  // Intervals use the rows' own quantiles, which needn't be Student's.
  LawPointer calibrated(const Outlook& rows, const Array& y, const Array& weights,
                        double optimism) const override {
    const auto next = std::make_shared<StudentLaw>(*this);
    const Vector scores = standardise(rows, root_of(y, power_));
    const double count = weights.sum();
    // A new row is one more than those seen, as in conformal prediction.
    const double edge = 0.5 / std::max(count, 1.0);
    const Array even = Array::LinSpaced(kShareCount, -0.5, 0.5);
    const Vector shares = (0.5 + even * (1 + 2 * edge)).max(edge).min(1 - edge);
    next->quantiles_ = count > 1.5
                           ? ordered_quantiles(scores, ascending_order(scores), weights, shares)
                           : Vector(6 * even);
    next->log_scales_ += std::log(optimism);
    return next;
  }

 private:
  // Of the root, by the target.
  Array slopes(const Array& roots) const {
    if (power_ == 1) return Array::Ones(roots.size());
    // At 0 the slope is infinite, but a grid's first value stands for half a step.
    const Array safe = roots.max(std::pow(std::max(step_ / 3, kLeastTarget), 1.0 / power_));
    return power_ == 2 ? Array(0.5 / safe) : Array(0.25 / safe.cube());
  }

  Array least_scales(const Outlook& rows) const {
    return (kLeastSteps * step_ * slopes(rows.centre)).max(least_scale_);
  }

  static Array standardise(const Outlook& rows, const Array& roots) {
    const Array gaps = roots - rows.centre;
    return (gaps / (gaps < 0).select(rows.below, rows.above)).max(-kFurthest).min(kFurthest);
  }

  Array student_weights(const Array& scores) const {
    const double tail = kTails[tail_];
    return tail / (tail + scores.square());
  }

  int power_, tail_ = 0;
  double step_, least_scale_;
  Array offsets_, log_scales_, log_skews_;  // at the knots
  Array quantiles_;                         // of standardised residuals, at evenly spaced shares
};

}  // namespace

LawPointer student_law(int power, double step, double least_scale) {
  return std::make_shared<StudentLaw>(power, step, least_scale);
}

LawPointer load_student_law(const State& state, Index knots) {
  return std::make_shared<StudentLaw>(state, knots);
}

}  // namespace robustelm

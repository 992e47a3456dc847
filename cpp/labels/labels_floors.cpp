#include "labels/labels_floors.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "runtime/random.hpp"

namespace robustelm {
namespace {

// How much a rate may rise from the surest third of the rows to the next, and still be level.
struct Levelness {
  double growth;     // in the log of its odds
  double slope;      // as a share of the way to a toss-up
  double allowance;  // standard errors that are taken off the rise for the slope
};
// One error's own floor is the best of many, and so must be more level than the common one. Cells
// have chosen their questions on the labels, which tilts a floor that was level before.
constexpr Levelness kCommonFloor{0.4, 0.42, -1}, kOwnFloor{0.25, 0.35, -1};
constexpr Levelness kKnownFloor{0.6, 0.45, 0};
// Once this share of the labels is known to be wrong, a further kind of error is no surprise.
constexpr double kManyWrongLabels = 0.1;
constexpr Levelness kFurtherFloor{0.45, 0.25, 1};

// An error's own floor differs from the usual by this many standard errors more than the greatest
// of as many trials would. If it is higher, it also does so by this much.
constexpr double kFloorMargin = 1.5, kLeastExcess = 0.03, kHighestFloor = 0.45;
// Between overlapping normal classes this share is at least twice as large.
constexpr double kRiseOfTheWay = 0.2;
// A class is recognised if its label beats every other by this many standard errors, among the rows
// that look like it.
constexpr double kRecognitionMargin = 1.5;

// Of the rows labelled k or j in some part of the order, how many are labelled j.
struct Part {
  double wrong = 0, all = 0;

  Part operator+(const Part& other) const { return {wrong + other.wrong, all + other.all}; }
  double rate() const { return wrong / std::max(all, 1e-9); }
  double log_odds() const { return std::log((wrong + 0.5) / (all - wrong + 0.5)); }
  // Of the rate, if it were truly that.
  double error(double truth) const {
    return std::sqrt(truth * (1 - truth) * all + 1) / std::max(all, 1e-9);
  }
};

struct Floor {
  Part surest, next;    // thirds of the order
  double expected = 0;  // the wrong labels in both, by the confusion before

  Part rest = {};  // all other rows of the two labels

  Floor operator+(const Floor& other) const {
    return {surest + other.surest, next + other.next, expected + other.expected, rest + other.rest};
  }
  Part both() const { return surest + next; }

  // Less that many standard errors.
  double rise(double allowance) const {
    const double error = 2 * both().error(both().rate());
    return std::max(std::max(next.rate() - surest.rate(), 0.0) - allowance * error, 0.0);
  }

  // The rate that many thirds beyond the middle of the two.
  double height(double thirds) const { return std::max(both().rate() - thirds * rise(1), 0.0); }

  bool is_level(const Levelness& usual) const {
    const double rate = both().rate();
    const Levelness& most = expected > 0.7 * both().wrong ? kKnownFloor : usual;
    if (rate >= kHighestFloor) return false;
    if (stands_apart() && rise(1) <= most.growth * rate * (1 - rate)) return true;
    return rise(std::max(most.allowance, 0.0)) <= most.growth * rate * (1 - rate) &&
           rise(most.allowance) < most.slope * (0.5 - surest.rate());
  }
  // A rare class has too few rows to show that a high floor stays clear of a toss-up. But the
  // floor may hold much of that class, and rise by next to nothing of the way to all other rows.
  bool stands_apart() const {
    const double rate = both().rate(), right = both().all - both().wrong;
    const double way = rest.log_odds() - both().log_odds();
    return 2 * right > rest.all - rest.wrong && rise(-1) < kRiseOfTheWay * way * rate * (1 - rate);
  }
};

class FloorSearch {
 public:
  FloorSearch(const Matrix& probabilities, const Labels& labels, const Matrix& before)
      : classes_(labels.classes),
        labels_(labels),
        unit_(labels.weights.sum() / labels.weights.squaredNorm()) {
    const Vector totals = unit_ * labels.totals();
    std::vector<std::vector<Index>> alike(classes_);
    for (Index i = 0, k = 0; i < labels.rows(); ++i) {
      probabilities.col(i).maxCoeff(&k);
      alike[k].push_back(i);
    }
    for (Index k = 0; k < classes_; ++k) {
      recognised_.push_back(recognises(k, alike[k]));
      for (Index j = 0; j < classes_; ++j) {
        Floor floor = j == k ? Floor{} : measure(probabilities, alike[k], k, j);
        floor.expected = floor.both().all * before(k, j) / (before(k, j) + before(k, k));
        if (j != k)
          floor.rest = {totals[j] - floor.both().wrong, totals[j] + totals[k] - floor.both().all};
        floors_.push_back(floor);
      }
    }
    pattern_.places.setConstant(classes_, classes_, -1);
  }

  // From one rate for all errors, to one for each label, to one for each pair of classes.
  ErrorPattern run() {
    Floor all, apart;
    std::vector<Floor> by_label(classes_);
    for (Index at = 0; at < classes_ * classes_; ++at) {
      all = all + floors_[at];
      if (floors_[at].rise(1) == 0) apart = apart + floors_[at];
      by_label[at % classes_] = by_label[at % classes_] + floors_[at];
    }
    // With one class predicted everywhere, the others' rows would be a floor of any height.
    if (std::count(recognised_.begin(), recognised_.end(), true) < 2) return std::move(pattern_);
    // Among many classes, the pairs that don't overlap show the common floor best.
    if (classes_ > 3 && 2 * apart.both().all > all.both().all) all = apart;
    const Index common = add_rate(all, all.is_level(kCommonFloor));
    const bool many =
        pattern_.rates[common].is_level && heights_[common] * (classes_ - 1) > kManyWrongLabels;
    own_ = many ? kFurtherFloor : kOwnFloor;
    for (Index j = 0; j < classes_; ++j) {
      const Index of_label = refined(common, by_label[j], j, classes_);
      for (Index k = 0; k < classes_; ++k) {
        if (k == j) continue;
        pattern_.places(k, j) = refined(of_label, floors_[k * classes_ + j], j, floors_.size());
      }
    }
    return std::move(pattern_);
  }

 private:
  bool recognises(Index k, const std::vector<Index>& rows) const {
    Vector counts = Vector::Zero(classes_);
    for (const Index i : rows) counts[labels_.codes[i]] += unit_ * labels_.weights[i];
    const double own = std::exchange(counts[k], 0.0), rival = counts.maxCoeff();
    return own - rival > kRecognitionMargin * std::sqrt(own + rival);
  }

  Floor measure(const Matrix& probabilities, const std::vector<Index>& rows, Index k, Index j) {
    order_.clear();
    for (const Index i : rows) {
      if (labels_.codes[i] != k && labels_.codes[i] != j) continue;
      // Ties go in a scrambled order, since the rows' own may follow their labels.
      order_.push_back({probabilities(j, i) / probabilities(k, i), Random(i).bits(), i});
    }
    const std::size_t third = order_.size() / 3;
    std::nth_element(order_.begin(), order_.begin() + 2 * third, order_.end());
    std::nth_element(order_.begin(), order_.begin() + third, order_.begin() + 2 * third);
    Floor floor;
    for (std::size_t at = 0; at < 2 * third; ++at) {
      const Index i = std::get<2>(order_[at]);
      const double weight = unit_ * labels_.weights[i];
      Part& part = at < third ? floor.surest : floor.next;
      part = part + Part{labels_.codes[i] == j ? weight : 0, weight};
    }
    return floor;
  }

  Index add_rate(const Floor& floor, bool is_level) {
    const double height = std::min(floor.height(0.5), kHighestFloor);
    pattern_.rates.push_back({height / (1 - height), floor.surest.all, is_level});
    heights_.push_back(height);
    return static_cast<Index>(heights_.size()) - 1;
  }

  // The rate of a group of errors: `usual`, unless this one of that many `trials` stands out.
  Index refined(Index usual, const Floor& floor, Index label, Index trials) {
    const double height = heights_[usual];
    const double margin =
        (kFloorMargin + std::sqrt(2 * std::log(trials))) * floor.both().error(height);
    if (floor.both().rate() < height - margin) {
      return add_rate(floor, floor.is_level(kCommonFloor));
    }
    const bool higher = recognised_[label] && floor.is_level(own_) &&
                        floor.height(1.5) > height + margin + kLeastExcess;
    return higher ? add_rate(floor, true) : usual;
  }

  const Index classes_;
  const Labels& labels_;
  const double unit_;  // turns weights into effective rows (Kish), which don't overstate evidence
  std::vector<std::tuple<double, std::uint64_t, Index>> order_;
  std::vector<Floor> floors_;  // true class x label
  std::vector<bool> recognised_;
  Levelness own_ = kOwnFloor;
  ErrorPattern pattern_;
  std::vector<double> heights_;  // of its rates
};

}  // namespace

ErrorPattern find_floors(const Matrix& probabilities, const Labels& labels, const Matrix& before) {
  return FloorSearch(probabilities, labels, before).run();
}

}  // namespace robustelm

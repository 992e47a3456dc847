// Spells that are offset or scaled. Within one the series looks sound, so the evidence is at its
// ends: two real changes would hardly undo each other.
#include <optional>

#include "faults/series.hpp"

namespace robustelm::faults {
namespace {

// A jump is this many deviations of the steps on its sound side.
constexpr double kJump = 5;
// The log of the prior odds against a spell, given a pair of jumps.
constexpr double kPrice = 3;
// Beyond this many times a series' own movement, a larger jump is no more suspect.
constexpr double kFarEnough = 10;
// The jumps that a spell may hold, which keeps the search linear.
constexpr Index kMostInnerJumps = 32, kMostUndone = 2048;

// The means of stretches of a series, in which NaN is skipped.
class Levels {
 public:
  explicit Levels(const Values& values) : sums_{0}, counts_{0} {
    const double centre = at_share(values, {0, count_of(values)}, 0.5);
    for (const double value : values) {
      sums_.push_back(sums_.back() + (std::isnan(value) ? 0 : value - centre));
      counts_.push_back(counts_.back() + !std::isnan(value));
    }
    centre_ = centre;
  }

  double mean(Index begin, Index end) const {
    begin = std::max<Index>(begin, 0), end = std::min(end, count_of(sums_) - 1);
    return centre_ + (sums_[end] - sums_[begin]) / (counts_[end] - counts_[begin]);
  }
  double shift(Index at, Index width) const { return mean(at, at + width) - mean(at - width, at); }

  double shift_deviation(Index width) const {
    Values shifts;
    const Index last = count_of(sums_) - 1 - width, stride = (last / 2048) | 1;
    for (Index at = width; at <= last; at += stride) shifts.push_back(shift(at, width));
    return deviation_of(std::move(shifts));
  }

 private:
  Values sums_, counts_;
  double centre_;
};

struct Jump {
  Index at;  // the first point after it
  double size, deviation;
  bool opens, closes;  // it stands out from the steps before it, and from those after it
};

class JumpSearch {
 public:
  JumpSearch(const Series& series, bool by_misses, Index width)
      : series_(series),
        by_misses_(by_misses),
        values_(by_misses ? series.misses : series.y),
        other_values_(by_misses ? series.y : series.misses),
        levels_(values_),
        width_(width),
        step_(deviation_of(changes_over(values_, 1))),
        deviation_(width == 1 ? step_ : levels_.shift_deviation(width)) {}

  std::vector<Fault> run(const std::vector<Fault>& earlier) {
    // Means help only where the points are mostly noise.
    if (step_ == 0 || (width_ > 1 && deviation_ > 0.7 * step_)) return {};
    find_jumps();
    if (jumps_.empty()) return {};
    for (Index first = 0; first < jump_count(); ++first) {
      if (jumps_[first].opens) propose_from(first);
    }
    propose_open_ends(earlier);
    const Values probabilities = disjoint_probabilities({spells_.begin(), spells_.end()}, odds_);
    std::vector<Fault> likely;
    for (Index k = 0; k < count_of(odds_); ++k) {
      spells_[k].probability = probabilities[k];
      if (probabilities[k] > 0.5) likely.push_back(spells_[k]);
    }
    return likely;
  }

 private:
  // What is needed only once a series has a large step.
  struct Context {
    Wander wander, other_wander;
    Levels other, y;
    double interval, centre, spread;
    Values other_deviations;  // of its shifts, over 1, 4 and 16 points
  };

  Index jump_count() const { return static_cast<Index>(jumps_.size()); }

  const Context& context() {
    if (context_) return *context_;
    const Stretch all{0, series_.size()};
    const Levels other(other_values_);
    return context_.emplace(
        Context{Wander(values_),
                Wander(other_values_),
                other,
                Levels(series_.y),
                at_share(changes_over(series_.times, 1), 0.5),
                at_share(values_, all, 0.5),
                at_share(values_, all, 0.9) - at_share(values_, all, 0.1),
                {other.shift_deviation(1), other.shift_deviation(4), other.shift_deviation(16)}});
  }

  // A jump must be in both the values and their misses. One that is only in the values is shown by
  // the inputs, and one that is only in the misses is the inputs' own.
  bool is_one_sided(Index at, double size) {
    const Context& known = context();
    if (!by_misses_ && !inputs_.is_credible(size)) return false;
    const Index widths = width_ == 1 ? 2 : 3;
    for (Index k = 0, width = 1; k < widths; ++k, width *= 4) {
      const double other = std::abs(known.other.shift(at, width));
      if (other + known.other_deviations[k] < std::abs(size) / 2) return true;
    }
    return false;
  }

  bool is_sharpest(Index at, double size) const {
    if (at < width_ || at + width_ > series_.size()) return false;
    for (Index near = at - width_ + 1; near < at + width_; ++near) {
      if (std::abs(levels_.shift(near, width_)) > std::abs(size)) return false;
    }
    return levels_.shift(at, width_ / 4) / size > 0.6;
  }

  // The deviation of a shift, going by the steps on one side of it.
  double deviation_beside(Index at, Index side) const {
    const Index reach = std::max<Index>(width_, 9), near = side < 0 ? at - 1 : at;
    const Stretch beside = side < 0 ? Stretch{at - reach, at} : Stretch{at, at + reach};
    double steps = step_deviation(values_, beside);
    if (width_ == 1 && near + side >= 0 && near + side < series_.size()) {
      // A storm that dies away makes a large step right after a larger one.
      steps = std::max(steps, kJump / 3 * std::abs(values_[near + side] - values_[near]));
    }
    return deviation_ * steps / step_;
  }

  void find_jumps() {
    for (Index at = 1; at < series_.size(); ++at) {
      const double size = width_ == 1 ? values_[at] - values_[at - 1] : levels_.shift(at, width_);
      if (!(std::abs(size) > kJump * deviation_)) continue;
      if ((width_ > 1 && !is_sharpest(at, size)) || is_one_sided(at, size)) continue;
      const double gap = (series_.times[at] - series_.times[at - 1]) / context().interval;
      const double least = deviation_ + context().wander.over(gap) - step_;
      const double before = std::max(least, deviation_beside(at, -1));
      const double after = std::max(least, deviation_beside(at, 1));
      const Jump jump{at, size, std::min(before, after), std::abs(size) > kJump * before,
                      std::abs(size) > kJump * after};
      if (jump.opens || jump.closes) jumps_.push_back(jump), sizes_.push_back(std::abs(size));
    }
    std::sort(sizes_.begin(), sizes_.end());
  }

  // The factor by which a jump changes the values on its sound side.
  double factor_at(const Jump& jump, bool opening) {
    const Index from = opening ? jump.at : jump.at - width_;
    const double inside = context().y.mean(from, from + width_);
    return inside / (opening ? inside - jump.size : inside + jump.size);
  }

  // The log odds from how seldom the series makes jumps of this size: near by, and at all.
  double rarity(Index first, Index last) const {
    const Jump &in = jumps_[first], &out = jumps_[last];
    const double least = std::min(std::abs(in.size), std::abs(out.size)) / 2;
    const double most = std::max(std::abs(in.size), std::abs(out.size)) * 2;
    const auto next_alike = [&](Index from, Index side) {
      for (Index k = from + side, tried = 0; k >= 0 && k < jump_count(); k += side) {
        const double size = std::abs(jumps_[k].size);
        if ((size > least && size < most) || ++tried > kMostInnerJumps) return jumps_[k].at;
      }
      return side < 0 ? Index{0} : series_.size();
    };
    const double length = out.at - in.at,
                 room = next_alike(last, 1) - next_alike(first, -1) - length;
    const double pairs = (std::lower_bound(sizes_.begin(), sizes_.end(), most) -
                          std::lower_bound(sizes_.begin(), sizes_.end(), least)) /
                         2.0;
    if (pairs >= 4 && pairs * length > series_.size() / 5.0) return -kInfinity;
    return std::log(room / length) - 2 * std::log(pairs);
  }

  // Whether the level stays changed, which it doesn't after a stray point.
  bool holds(const Jump& jump) const {
    const double before = at_share(values_, {jump.at - kShortestSpell, jump.at}, 0.5);
    return (at_share(values_, {jump.at, jump.at + kShortestSpell}, 0.5) - before) / jump.size > 0.5;
  }

  // How much nearer to the series' usual steps the spell's are, in logs, once the factor is undone.
  double lean_to_factor(Stretch spell, double factor) const {
    Values undone;
    for (Index i = spell.begin; i < std::min(spell.end, spell.begin + kMostUndone); ++i) {
      undone.push_back(values_[i] - series_.y[i] * (1 - 1 / factor));
    }
    const double usual = (step_deviation(values_, {spell.begin - spell.length(), spell.begin}) +
                          step_deviation(values_, {spell.end, spell.end + spell.length()})) /
                         2;
    return std::abs(std::log(step_deviation(values_, spell) / usual)) -
           std::abs(std::log(step_deviation(undone, {0, kMostUndone}) / usual));
  }

  void propose(Index first, Index last) {
    const Jump &in = jumps_[first], &out = jumps_[last];
    const Stretch spell{in.at, out.at};
    const Context& known = context();
    const double size = std::min(std::abs(in.size), std::abs(out.size));
    const double before = levels_.mean(in.at - width_, in.at), inside = levels_.mean(in.at, out.at);
    const double after = levels_.mean(out.at, out.at + width_),
                 wander = known.wander.over(spell.length());
    // The spell stays away, and it is the spell that is away, rather than what lies around it.
    if (std::copysign(1.0, in.size) * (inside - (before + after) / 2) < size / 2 - wander) return;
    const double flanks = std::max(std::abs(before - known.centre), std::abs(after - known.centre));
    if (flanks > std::abs(inside - known.centre) + known.spread) return;

    const auto mismatch = [](double a, double b) { return 2 * std::abs(a + b) / std::abs(a - b); };
    const double opening = std::log(factor_at(in, true)),
                 closing = -std::log(factor_at(out, false));
    const double factor = std::exp((opening - closing) / 2),
                 noise = std::max(in.deviation, out.deviation) / size;
    const double as_offset = mismatch(in.size, out.size), as_factor = mismatch(opening, closing);
    // The log likelihood ratio of a mismatch under a narrow Cauchy law, against a flat one.
    const auto match = [&](double miss) {
      const double scale = 0.05 + noise;
      return miss < 0.25 + 2 * noise ? std::log(2 * scale / kPi / (scale * scale + miss * miss))
                                     : -kInfinity;
    };
    double rest = rarity(first, last) - kPrice;
    // What the series does by itself in as many steps; its misses may know better, or be unknown.
    const double other_wander = known.other_wander.over(spell.length());
    const double far = size / (other_wander > 0 ? std::min(wander, other_wander) : wander);
    rest += 2 * std::log(std::min(far, kFarEnough));
    if (!(rest + std::max(match(as_offset), match(as_factor)) > -4)) return;

    if (!holds(in) || !holds(out)) return;

    // An offset leaves the steps as they were, and a factor scales them; a storm makes them wild.
    const Index reach = std::max<Index>(spell.length(), 9);
    const double outside =
        std::max({step_deviation(series_.y, {in.at - reach, in.at}),
                  step_deviation(series_.y, {out.at, out.at + reach}), step_ / 2});
    const double roughness =
        std::log(std::max(step_deviation(series_.y, spell), step_ / 1e6) / outside);
    const auto keeps = [&](double log_factor) {
      return -2 * std::max(roughness - log_factor - 0.7, 0.0);
    };
    const double offset_odds = match(as_offset) + keeps(0);
    const double factor_odds =
        factor > 0 ? match(as_factor) + keeps(std::max(std::log(factor), 0.0)) : -kInfinity;
    const double lean = factor > 0 ? lean_to_factor(spell, factor) : 0;
    const bool scaled = std::abs(lean) > 0.4 ? lean > 0 : factor_odds + 4 * lean > offset_odds + 1;
    const double odds = rest + std::max(offset_odds, factor_odds);
    if (!(odds > -4)) return;
    spells_.push_back({spell, scaled ? Kind::scaled : Kind::offset, 0,
                       scaled ? factor : (in.size - out.size) / 2});
    odds_.push_back(odds);
  }

  void propose_from(Index first) {
    const Jump& in = jumps_[first];
    double away = in.size;
    for (Index last = first + 1; last < std::min(jump_count(), first + kMostInnerJumps); ++last) {
      const Jump& out = jumps_[last];
      const Index length = out.at - in.at;
      if (2 * length > series_.size()) return;
      if (out.closes && (out.size > 0) != (in.size > 0) && length >= kShortestSpell) {
        propose(first, last);
      }
      away += out.size;
      if (away / in.size < 1.0 / 3) return;
    }
  }

  // A lone jump is a lasting change, unless it is a slip of units or repeats a known fault.
  void propose_open_ends(const std::vector<Fault>& earlier) {
    for (const Jump& jump : jumps_) {
      const bool opening = 2 * jump.at > series_.size();
      const Stretch spell = opening ? Stretch{jump.at, series_.size()} : Stretch{0, jump.at};
      if (!(opening ? jump.opens : jump.closes) || spell.length() < kShortestSpell) continue;
      const double amount = opening ? jump.size : -jump.size, factor = factor_at(jump, opening);
      const double margin = 0.1 + 2 * jump.deviation / std::abs(amount);
      const double level = levels_.mean(spell.begin, spell.end) - context().centre;
      if (level / amount < 0.5 || as_large(sizes_, amount) > 2) continue;
      Fault found{spell, Kind::scaled, 0, factor};
      bool is_known = margin < 0.2 && is_power_of_ten(factor, margin);
      for (const Fault& fault : earlier) {
        const double size = fault.kind == Kind::scaled ? std::log(factor) / std::log(fault.size)
                                                       : amount / fault.size;
        if (is_known || !(std::abs(size - 1) < 0.15)) continue;
        is_known = true, found.kind = fault.kind,
        found.size = fault.kind == Kind::scaled ? factor : amount;
      }
      if (is_known) spells_.push_back(found), odds_.push_back(2);
    }
  }

  const Series& series_;
  const bool by_misses_;
  const Values &values_, &other_values_;
  const Levels levels_;
  const Index width_;
  const double step_, deviation_;  // of a single step, and of a shift of the level
  std::optional<Context> context_;
  Witness inputs_{series_};
  std::vector<Jump> jumps_;
  Values sizes_;  // of the jumps, in rising order
  std::vector<Fault> spells_;
  Values odds_;
};

}  // namespace

std::vector<Fault> shifted_spells(const Series& series, bool by_misses, Index width,
                                  const std::vector<Fault>& earlier) {
  return JumpSearch(series, by_misses, width).run(earlier);
}

}  // namespace robustelm::faults

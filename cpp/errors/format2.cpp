// ONLY FOR OLD FILES. This evaluates the error models that formats 1 and 2 saved, with the answers
// that they gave then. Nothing fits one any more, and no constant here may change.
//
// A sound target is an atom, or follows a Student's law on a root of the target, or a law of
// counts. Values are in the model's own scale, (y - origin) / unit.
#include "errors/fitted.hpp"
#include "errors/working.hpp"

namespace robustelm::errors::format2 {
namespace {

enum Kind : Index { kAnything, kStray, kPlus, kMinus, kCopy, kFirstSlip, kKinds = kFirstSlip + 7 };
constexpr double kFactors[] = {-1, 10, 100, 1000, 0.1, 0.01, 0.001};
constexpr Cause kKindCauses[kKinds] = {kUnexplained, kUnexplained, kUnexplained, kUnexplained,
                                       kOtherRow,    kWrongSign,   kTooLarge,    kTooLarge,
                                       kTooLarge,    kTooSmall,    kTooSmall,    kTooSmall};
constexpr Index kOldAtoms = 4, kQuantiles = 401, kCorrections = 41;
constexpr double kFreedoms[] = {3, 7, 15, 63}, kReaches[] = {1.250, 1.119, 1.074, 1.045};

struct Span {
  double low, high;
  double length() const { return high - low; }
};

// What is expected of a row.
struct Expected {
  Place place;
  double mean, exposure;
  double centre, below, above;  // on the scale of the law's root
  double masses[kOldAtoms], rest;
};

double rough_normal_share(double score) {
  const double x = std::clamp(score / 3, -1.0, 1.0), s = x * x;
  return 0.5 + x * (35 + s * (-35 + s * (21 - 5 * s))) / 32;
}

double rough_log_gamma(double x) {
  const double z = x + 4;
  return (z - 0.5) * std::log(z) - z + 0.9189385332046727 + (1 / 12.0 - 1 / (360 * z * z)) / z -
         std::log(x * (x + 1) * (x + 2) * (x + 3));
}

class OldErrors final : public ErrorModel {
 public:
  explicit OldErrors(const State& state) : state_(state) {
    State::require(size_of(knots_) >= 2 && std::adjacent_find(knots_.begin(), knots_.end(),
                                                              [](double a, double b) {
                                                                return b - a <= 1e-100;
                                                              }) == knots_.end(),
                   "knots");
    State::require(size_of(atoms_) <= kOldAtoms && std::is_sorted(atoms_.begin(), atoms_.end()),
                   "atoms");
    State::require(shares_[kAnything] > 1e-100 && sound_share_ > 0, "shares");
    State::require(!densities_.empty(), "copied_densities");
    number("deviation", 0);
    if (!true_shares_.empty()) table("true_shares", kCorrections * size_of(knots_));
    for (Index k = 0; k < kCorrections; ++k)
      points_.push_back(square(std::sin(k * kPi / 2 / (kCorrections - 1))));
    if (tail_mass_ > 0)
      tail_start_ = number("copied_tail_start", 1e-100),
      tail_power_ = number("copied_tail_power", 1, 100);
    if (discrete_) {
      count_unit_ = number("count_unit", 1e-300);
      bias_ = std::clamp(number("bias"), 0.05, 20.0);
      dispersions_[0] = std::clamp(number("dispersion"), 1e-4, 100.0);
      dispersions_[1] = 6 * dispersions_[0] + 0.05;
      heavy_share_ = std::clamp(number("heavy_share"), 0.01, 0.4);
      return;
    }
    power_ = static_cast<int>(number("power", 1, 4));
    State::require(power_ != 3, "power");
    tail_ = static_cast<int>(number("tail", 0, 3));
    const double freedom = kFreedoms[tail_];
    peak_ = std::tgamma((freedom + 1) / 2) / std::tgamma(freedom / 2) / std::sqrt(kPi * freedom);
    step_ = number("step", 0, 1e100), least_scale_ = number("least_scale", 1e-100, 1);
    offsets_ = table("offsets", size_of(knots_), -1e100, 1e100);
    quantiles_ = table("quantiles", kQuantiles, -1e100, 1e100);
    State::require(std::is_sorted(quantiles_.begin(), quantiles_.end()), "quantiles");
    const Values logs = table("log_scales", size_of(knots_), -300, 300),
                 skews = table("log_skews", size_of(knots_), -1, 1);
    for (Index k = 0; k < size_of(knots_); ++k) {
      belows_.push_back(std::exp(logs[k] - skews[k] / 2));
      aboves_.push_back(std::exp(logs[k] + skews[k] / 2));
    }
  }

  Family family() const override { return family_; }
  State state() const override { return state_; }

  Belief believe(const Forecast& forecast, double y) const override {
    Causes wrong{};
    const double sound = densities(expect(forecast), y, wrong);
    const double total = std::accumulate(wrong.begin(), wrong.end(), sound);
    return {sound / total, std::log(unit_) - std::log(total)};
  }

  Causes causes(const Forecast& forecast, double y) const override {
    Causes wrong{};
    const double sound = densities(expect(forecast), y, wrong);
    const double total = std::accumulate(wrong.begin(), wrong.end(), sound);
    for (double& part : wrong) part /= total;
    return wrong;
  }

  Quantile quantile(double share, Index) const override {
    return [this, share](const Forecast& forecast) {
      return restored(sound_quantile(expect(forecast), share));
    };
  }

  // An end that falls on an atom or a count takes in more than its half, and the other gives way.
  Range interval(double coverage, Index) const override {
    return [this, coverage](const Forecast& forecast) {
      const Expected row = expect(forecast);
      double low = sound_quantile(row, (1 - coverage) / 2);
      const double under = has_mass(low) ? sound_share(row, low, false) : (1 - coverage) / 2;
      double high = sound_quantile(row, under + coverage);
      const double beyond = has_mass(high) ? sound_share(row, high, true) - under - coverage : 0;
      if (!discrete_) {
        if (beyond > 1e-6) low = std::max(low, sound_quantile(row, under + beyond));
      } else if (const double before = sound_share(row, high, false);
                 high > low && under + coverage - before < beyond) {
        high = sound_quantile(row, before - 1e-9);
      }
      return std::pair(restored(low), restored(std::max(low, high)));
    };
  }

  // What it learns is a model of today's kind.
  ErrorsPointer relearned(const Forecasts& forecasts, const Vector& y,
                          const Vector& weights) const override {
    Model next = relearn(*this, {}, forecasts, y, weights);
    next.family = family_;
    if (family_ != kReal) next.low = 0;
    return errors_of(std::move(next));
  }

 private:
  double number(const char* name, double low = -State::kLargest,
                double high = State::kLargest) const {
    return state_.number(name, low, high);
  }
  Values table(const char* name, Index length, double low = -State::kLargest,
               double high = State::kLargest) const {
    const Array& values = state_.array(name, length, low, high);
    return {values.begin(), values.end()};
  }
  Span span(const char* name) const {
    const Values ends = table(name, 2, -1e100, 1e100);
    State::require(ends[1] - ends[0] > 1e-100, name);
    return {ends[0], ends[1]};
  }

  double scaled(double y) const { return std::clamp((y - origin_) / unit_, -1e30, 1e30); }
  double raised(double root) const {
    const double square = std::max(root, 0.0) * root;
    return power_ == 1 ? root : power_ == 2 ? square : square * square;
  }
  double restored(double end) const {
    for (const double atom : atoms_) {
      if (end == scaled(atom)) return atom;
    }
    const double plain = origin_ + unit_ * end;
    if (discrete_ && exposure_ == 1) return std::round(plain);
    return family_ == kReal ? plain : std::max(plain, 0.0);
  }
  double slope(double root) const {
    if (power_ == 1) return 1;
    const double safe = std::max(root, root_of(std::max(step_ / 3, 0.002), power_));
    return power_ == 2 ? 0.5 / safe : 0.25 / (safe * safe * safe);
  }

  Expected expect(const Forecast& forecast) const {
    Expected row;
    row.mean = scaled(forecast.mean), row.exposure = count_unit_ * exposure_;
    const double level = root_of(row.mean, power_);
    row.place = Place::within(knots_, level);
    if (discrete_) {
      row.centre = bias_ * std::max(row.mean, 1e-9);
      row.below = row.above =
          std::sqrt(row.centre / row.exposure + dispersions_[0] * square(row.centre));
    } else {
      row.centre = level + row.place.of(offsets_);
      const double least = std::max(0.5 * step_ * slope(row.centre), least_scale_);
      row.below = std::max(row.place.of(belows_) * forecast.widening, least);
      row.above = std::max(row.place.of(aboves_) * forecast.widening, least);
    }
    double sum = 0;
    for (Index k = 0; k < size_of(atoms_); ++k)
      sum += row.masses[k] =
          row.place.of(&rates_[k * knots_.size()]) * (doubted_[k] ? nearness(row, atoms_[k]) : 1);
    row.rest = 1;
    for (Index k = 0; k < size_of(atoms_); ++k)
      row.rest -= row.masses[k] *= 0.9999 / std::max(sum, 0.9999);
    return row;
  }

  double nearness(const Expected& row, double atom) const {
    if (atom < 0 && family_ != kReal) return 0;
    const double gap = scaled(atom) - raised(row.centre),
                 centre = std::max(row.centre, row.below / 2);
    const double spread = power_ == 1 ? (gap > 0 ? row.above : row.below)
                          : gap > 0   ? raised(centre + row.above) - raised(centre)
                                      : raised(centre) - raised(centre - row.below);
    return 1 / (1 + square(square(std::min(square(gap / (2.8 * spread)), 1e20))));
  }

  double score(const Expected& row, double value) const {
    const double gap = root_of(value, power_) - row.centre;
    return gap / (gap < 0 ? row.below : row.above);
  }

  double law_density(const Expected& row, double value) const {
    if (!discrete_) {
      if (power_ > 1 && value < 0) return 0;
      const double freedom = kFreedoms[tail_],
                   squared = square(std::clamp(score(row, value), -1e12, 1e12));
      return std::pow(freedom / (freedom + squared), (freedom + 1) / 2) * 2 * peak_ /
             (row.below + row.above) * slope(root_of(value, power_));
    }
    const double exact = value * row.exposure, count = std::min(exact, 1e9),
                 mean = row.centre * row.exposure;
    if (!(exact >= 0 && std::abs(exact - std::round(exact)) <= 1e-4)) return 0;
    double sum = 0;
    for (const int heavy : {0, 1}) {
      const double size = 1 / dispersions_[heavy];
      const double log = count * std::log(mean) - rough_log_gamma(count + 1) +
                         (size * std::log(size) - rough_log_gamma(size)) +
                         rough_log_gamma(count + size) - (count + size) * std::log(mean + size);
      sum += (heavy ? heavy_share_ : 1 - heavy_share_) * std::exp(std::max(log, -600.0));
    }
    return sum * row.exposure;
  }

  double rough_share_below(const Expected& row, double value) const {
    double share = 0;
    if (discrete_) {
      const double count = value * row.exposure, spread = row.below / (3 * row.centre);
      const double root = std::cbrt(std::max(count, 0.5) / (row.exposure * row.centre));
      share = rough_normal_share((root - 1) / spread + spread) * std::clamp(count + 0.5, 0.0, 1.0);
    } else if (power_ == 1 || value > 0) {
      const double z = score(row, value), side = z < 0 ? row.below : row.above;
      share = (row.below + side * (2 * rough_normal_share(z / kReaches[tail_]) - 1)) /
              (row.below + row.above);
    }
    share *= row.rest;
    for (Index k = 0; k < size_of(atoms_); ++k)
      share +=
          row.masses[k] * std::clamp((value - scaled(atoms_[k])) / atom_width_ + 0.5, 0.0, 1.0);
    return share;
  }

  double copied_density(double value) const {
    if (value >= tail_start_)
      return tail_mass_ * tail_power_ / value * std::pow(tail_start_ / value, tail_power_);
    const double share = (value - copied_.low) * (1 / copied_.length());
    const double even = skewed_ ? std::sqrt(std::max(share, 0.0)) : share;
    return share >= 0 && even < 1 - 1e-15 ? densities_[static_cast<Index>(even * densities_.size())]
                                          : 0;
  }

  // Returns the mixture's sound term, and adds the others to `wrong`.
  double densities(const Expected& row, double y, Causes& wrong) const {
    const double value = scaled(y),
                 steps =
                     grid_step_ > 0 ? std::clamp((y - grid_origin_) / grid_step_, -1e30, 1e30) : 0;
    const bool is_off = std::abs(steps - std::round(steps)) > 0.01;
    const auto by_grid = [&](double off) { return grid_step_ == 0 ? 1 : is_off ? off : 1 - off; };
    double usual = by_grid(off_grid_[0]) * copied_density(value);
    double sound = row.rest * by_grid(off_grid_[0]) * law_density(row, value);
    for (Index k = 0; k < size_of(atoms_); ++k) {
      if (y != atoms_[k]) continue;
      if (!discrete_) sound = row.masses[k] / atom_width_;
      usual = atom_shares_[k] / atom_width_, wrong[kPlaceholder] = placeholders_[k] / atom_width_;
    }
    if (family_ != kReal && y < 0) sound = usual = 0;

    double kinds[kKinds] = {};
    const bool is_far =
        value < wild_.low - 2 * wild_.length() || value > wild_.high + 2 * wild_.length();
    kinds[kAnything] = (is_far ? far_share_ : 1 - far_share_) / wild_.length();
    const auto passed = [&](double edge) {
      return std::clamp((value - edge) / (0.03 * stray_.length()), -1.0, 1.0);
    };
    kinds[kStray] = (passed(stray_.low) - passed(stray_.high)) / (2 * stray_.length());
    for (const Kind kind : {kPlus, kMinus}) {
      const Span amounts = kind == kPlus ? plus_ : minus_;
      const double sign = kind == kPlus ? 1 : -1;
      kinds[kind] = std::abs(rough_share_below(row, value - sign * amounts.low) -
                             rough_share_below(row, value - sign * amounts.high)) /
                    amounts.length();
    }
    for (Index kind = 0; kind < kCopy; ++kind) kinds[kind] *= by_grid(off_grid_[1]);
    kinds[kCopy] = usual;
    for (Index kind = kFirstSlip; kind < kKinds && y != 0; ++kind) {
      const double factor = kFactors[kind - kFirstSlip];
      kinds[kind] = row.rest * by_grid(std::abs(factor) < 1 ? 0.5 : off_grid_[0]) *
                    law_density(row, scaled(y / factor)) / std::abs(factor);
    }
    for (Index kind = 0; kind < kKinds; ++kind)
      wrong[kKindCauses[kind]] += shares_[kind] > 0 ? shares_[kind] * kinds[kind] : 0;
    return sound_share_ * ((1 - missed_share_) * sound + missed_share_ * usual);
  }

  // Adds the probabilities of the counts up to `most`, or until they reach `share`. Returns the
  // last count and the sum.
  std::pair<double, double> add_up(const Expected& row, double most, double share) const {
    const double mean = std::min(row.centre * row.exposure, 1e4),
                 sizes[] = {1 / dispersions_[0], 1 / dispersions_[1]};
    double logs[] = {std::log1p(-heavy_share_), std::log(heavy_share_)}, masses[2], count = -1,
           sum = 0;
    for (const int k : {0, 1})
      masses[k] = std::exp(logs[k] -= sizes[k] * std::log1p(mean / sizes[k]));
    while (count + 1 <= std::min(most, 1e5) && (count < 0 || sum < share)) {
      ++count;
      for (const int k : {0, 1}) {
        sum += masses[k];
        const double ratio = (count + sizes[k]) * mean / ((count + 1) * (mean + sizes[k]));
        masses[k] = logs[k] < -600 ? std::exp(logs[k] += std::log(ratio)) : masses[k] * ratio;
      }
    }
    return {count, sum};
  }

  double law_share(const Expected& row, double value, bool inclusive) const {
    if (discrete_)
      return add_up(row, value * row.exposure + (inclusive ? 0.5 : -0.5), kInfinity).second;
    if (power_ > 1 && value <= 0) return 0;
    const double z = score(row, value);
    const Index next =
        std::lower_bound(quantiles_.begin(), quantiles_.end(), z) - quantiles_.begin();
    if (next == 0 || next == kQuantiles) return next > 0;
    return (next - (quantiles_[next] - z) / (quantiles_[next] - quantiles_[next - 1])) /
           (kQuantiles - 1);
  }

  double law_quantile(const Expected& row, double share) const {
    if (discrete_) return add_up(row, 1e5, std::min(share, 1 - 1e-9)).first / row.exposure;
    const double position = (share > 0 ? std::min(share, 1.0) : 0) * (kQuantiles - 1);
    const Index left = std::min(static_cast<Index>(position), kQuantiles - 2);
    const double z = Place{left, position - left}.of(quantiles_);
    return raised(row.centre + z * (z < 0 ? row.below : row.above));
  }

  // From the model's share to the true one, or back.
  double corrected(const Expected& row, double share, bool back) const {
    if (true_shares_.empty()) return share;
    const auto truth = [&](Index k) {
      const double ends[] = {true_shares_[row.place.left * kCorrections + k],
                             true_shares_[(row.place.left + 1) * kCorrections + k]};
      return Place{0, row.place.part}.of(ends);
    };
    const auto from = [&](Index k) { return back ? truth(k) : points_[k]; };
    const auto to = [&](Index k) { return back ? points_[k] : truth(k); };
    Index low = 0, high = kCorrections - 1;
    while (high - low > 1) (from((low + high) / 2) < share ? low : high) = (low + high) / 2;
    const double part = (share - from(low)) / std::max(from(high) - from(low), 1e-300);
    return to(low) + std::clamp(part, 0.0, 1.0) * (to(high) - to(low));
  }

  bool has_mass(double value) const {
    return discrete_ || (value == 0 && power_ > 1) ||
           std::any_of(atoms_.begin(), atoms_.end(),
                       [&](double atom) { return scaled(atom) == value; });
  }

  double sound_share(const Expected& row, double value, bool inclusive) const {
    double share = 0;
    for (Index k = 0; k < size_of(atoms_); ++k) {
      if (inclusive ? scaled(atoms_[k]) <= value : scaled(atoms_[k]) < value)
        share += row.masses[k];
    }
    return corrected(row, share + row.rest * law_share(row, value, inclusive), false);
  }

  double sound_quantile(const Expected& row, double share) const {
    share = corrected(row, share, true);
    for (Index k = 0; k < size_of(atoms_); ++k) {
      if (row.masses[k] == 0) continue;
      const double below = row.rest * law_share(row, scaled(atoms_[k]), false);
      if (share <= below) break;
      if (share <= below + row.masses[k]) return scaled(atoms_[k]);
      share -= row.masses[k];
    }
    return law_quantile(row, share / row.rest);
  }

  const State state_;
  const Family family_ = static_cast<Family>(static_cast<Index>(number("family", kReal, kCount)));
  const double origin_ = number("origin"), unit_ = number("unit", 1e-300),
               exposure_ = number("usual_exposure", 1e-300);
  const bool discrete_ = number("discrete") != 0, skewed_ = number("copied_skewed") != 0;
  const Values knots_ = table("knots", State::kAnyLength, -1e100, 1e100),
               atoms_ = table("atoms", State::kAnyLength);
  const Values rates_ = table("atom_rates", size_of(atoms_) * size_of(knots_), 0, 1);
  const Values atom_shares_ = table("atom_shares", size_of(atoms_), 0, 1),
               doubted_ = table("atom_doubted", size_of(atoms_));
  const Values placeholders_ = table("atom_placeholders", size_of(atoms_), 0, 1),
               shares_ = table("shares", kKinds, 0, 1);
  const double sound_share_ = 1 - sum_of(shares_) - sum_of(placeholders_),
               atom_width_ = number("atom_width", 1e-100);
  const double far_share_ = number("far_share", 1e-12, 1 - 1e-12),
               missed_share_ = number("missed_share", 0, 1);
  const Span wild_ = span("wild"), stray_ = span("stray"), plus_ = span("raised"),
             minus_ = span("lowered"), copied_ = span("copied");
  const Values densities_ = table("copied_densities", State::kAnyLength, 0, 1e100),
               off_grid_ = table("off_grid", 2, 1e-100, 1 - 1e-9);
  const double grid_origin_ = number("grid_origin"), grid_step_ = number("grid_step", 0),
               tail_mass_ = number("copied_tail_mass", 0, 1);
  const Values true_shares_ = table("true_shares", State::kAnyLength, 0, 1);
  Values points_;
  double tail_start_ = kInfinity, tail_power_ = 1;
  // Student's law.
  int power_ = 1, tail_ = 0;
  double peak_ = 0, step_ = 0, least_scale_ = 0;
  Values offsets_, belows_, aboves_, quantiles_;
  // The law of counts.
  double count_unit_ = 1, bias_ = 1, dispersions_[2] = {}, heavy_share_ = 0;
};

}  // namespace
}  // namespace robustelm::errors::format2

robustelm::ErrorsPointer robustelm::errors::load_format2(const State& state) {
  return std::make_shared<format2::OldErrors>(state);
}

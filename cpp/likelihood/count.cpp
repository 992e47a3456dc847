// Counts, and rates that are counts over an exposure.
//
// A count is negative binomial, with variance m + dispersion m^2. A share of the rows has a much
// greater dispersion, since real counts have a longer tail than one such law.
#include <cmath>

#include "likelihood/family.hpp"

namespace robustelm {
namespace {

constexpr double kLeastDispersion = 1e-4, kMostDispersion = 100;
constexpr double kLeastHeavyShare = 0.01, kMostHeavyShare = 0.4;
constexpr double kHeavyFactor = 6, kHeavyFloor = 0.05;
// Counts that are often larger than this are as good as continuous.
constexpr double kLargeCount = 100, kMostCount = 1e5;
constexpr double kFavour = 0.02;
constexpr double kMostBias = 20;

bool is_whole(double count) { return count >= 0 && std::abs(count - std::round(count)) <= 1e-4; }

// Stirling's series, four steps up.
Array log_gamma(const Array& x) {
  const Array z = x + 4;
  return (z - 0.5) * z.log() - z + 0.9189385332046727 + (1 / 12.0 - 1 / (360 * z.square())) / z -
         (x * (x + 1) * (x + 2) * (x + 3)).log();
}

class CountLaw final : public Law {
 public:
  CountLaw(double unit, double dispersion, double heavy_share, double bias = 1)
      : unit_(unit),
        bias_(std::clamp(bias, 1 / kMostBias, kMostBias)),
        dispersion_(std::clamp(dispersion, kLeastDispersion, kMostDispersion)),
        heavy_share_(std::clamp(heavy_share, kLeastHeavyShare, kMostHeavyShare)) {}

  void save(State& state) const override {
    state.put("count_unit", unit_);
    state.put("bias", bias_);
    state.put("dispersion", dispersion_);
    state.put("heavy_share", heavy_share_);
  }

  int power() const override { return 1; }
  bool is_discrete() const override { return true; }

  void describe(Outlook& rows) const override {
    rows.centre = bias_ * rows.mean.max(1e-9);
    rows.below =
        (rows.centre / (unit_ * rows.exposure) + dispersion_ * rows.centre.square()).sqrt();
    rows.above = rows.below;
  }

  Array density(const Outlook& rows, const Array& y) const override {
    const Array per_target = unit_ * rows.exposure, exact = y * per_target;
    const Array counts = exact.max(0.0).min(1e9), means = rows.centre * per_target;
    const Array common = counts * means.log() - log_gamma(counts + 1);
    const auto mass = [&](double dispersion) -> Array {
      const double size = 1 / dispersion;
      const double constant = size * std::log(size) - log_gamma(Array::Constant(1, size))[0];
      return (common + constant + log_gamma(counts + size) - (counts + size) * (means + size).log())
          .max(-600.0)
          .exp();
    };
    const Array masses = (1 - heavy_share_) * mass(dispersion_) + heavy_share_ * mass(heavy());
    return exact.unaryExpr(&is_whole).select(masses * per_target, 0.0);
  }

  // The cube root of a gamma variable with this mean and variance is nearly normal. The count 0
  // takes all that lies below a half.
  Array rough_shares_below(const Outlook& rows, const Array& y) const override {
    const Array per_target = unit_ * rows.exposure, counts = y * per_target;
    const Array spreads = rows.below / (3 * rows.centre);
    const Array roots = ((counts.max(0.5) / (per_target * rows.centre)).log() / 3).exp();
    return rough_normal_shares((roots - 1) / spreads + spreads) * (counts + 0.5).max(0.0).min(1.0);
  }

  double share_below(const Outlook& rows, Index row, double y) const override {
    return add_up(rows, row, y * unit_ * rows.exposure[row] - 0.5, kInfinity).second;
  }
  double share_up_to(const Outlook& rows, Index row, double y) const override {
    return add_up(rows, row, y * unit_ * rows.exposure[row] + 0.5, kInfinity).second;
  }
  double quantile(const Outlook& rows, Index row, double share) const override {
    const double count = add_up(rows, row, kMostCount, std::min(share, 1 - 1e-9)).first;
    return count / (unit_ * rows.exposure[row]);
  }

  // From the variance, with far rows pulled in.
  LawPointer started(const Outlook& rows, const Array& y, const Array& weights) const override {
    const double bias = bias_of(rows, y, weights);
    const Array means = bias * rows.mean.max(1e-9) * unit_ * rows.exposure;
    const Array squares =
        (y * unit_ * rows.exposure - means).square().min(25 * (1 + means).square());
    const double excess =
        (weights * (squares - means)).sum() / ((weights * means.square()).sum() + 1e-300);
    return std::make_shared<CountLaw>(unit_, std::max(excess, 0.01), 0.05, bias);
  }

  // Toward the dispersion at which the squared errors are as large as they should be.
  LawPointer stepped(const Outlook& rows, const Array& y, const Array& weights) const override {
    const Array means = rows.centre * unit_ * rows.exposure;
    const Array says = weights / (1 + dispersion_ * means).square();
    const Array squares = (y * unit_ * rows.exposure - means).square().min(1e100);
    const double excess =
        (says * (squares - means)).sum() / ((says * means.square()).sum() + 1e-300);
    const double wanted =
        (excess - kHeavyFloor * heavy_share_) / (1 + (kHeavyFactor - 1) * heavy_share_);
    return std::make_shared<CountLaw>(unit_,
                                      std::clamp(wanted, dispersion_ / 4, 3 * dispersion_ + 0.1),
                                      heavy_share_, bias_of(rows, y, weights));
  }

  std::vector<LawPointer> neighbours() const override {
    const auto law = [&](double dispersion, double heavy_share) {
      return std::make_shared<CountLaw>(unit_, dispersion * dispersion_, heavy_share * heavy_share_,
                                        bias_);
    };
    return {law(1.15, 0.4), law(0.75, 2.5)};
  }

  LawPointer calibrated(const Outlook&, const Array&, const Array&,
                        double optimism) const override {
    return std::make_shared<CountLaw>(unit_, dispersion_ * optimism * optimism, heavy_share_,
                                      bias_);
  }

 private:
  static double bias_of(const Outlook& rows, const Array& y, const Array& weights) {
    const Array exposed = weights * rows.exposure;
    return ((exposed * y).sum() + 1e-9) / ((exposed * rows.mean.max(1e-9)).sum() + 1e-9);
  }

  double heavy() const { return kHeavyFactor * dispersion_ + kHeavyFloor; }

  // Adds the probabilities of 0, 1, 2... up to `most`, or until they reach `share`. Returns the
  // last count and the sum.
  std::pair<double, double> add_up(const Outlook& rows, Index row, double most,
                                   double share) const {
    const double mean = std::min(rows.centre[row] * unit_ * rows.exposure[row], kMostCount / 10);
    const double sizes[] = {1 / dispersion_, 1 / heavy()};
    double logs[] = {std::log1p(-heavy_share_), std::log(heavy_share_)}, count = -1, sum = 0;
    for (int k = 0; k < 2; ++k) logs[k] -= sizes[k] * std::log1p(mean / sizes[k]);
    double masses[] = {std::exp(logs[0]), std::exp(logs[1])};
    while (count + 1 <= std::min(most, kMostCount) && (count < 0 || sum < share)) {
      ++count;
      for (int k = 0; k < 2; ++k) {
        sum += masses[k];
        const double ratio = (count + sizes[k]) * mean / ((count + 1) * (mean + sizes[k]));
        // The first probabilities of a large count are too small for a double.
        masses[k] = logs[k] < -600 ? std::exp(logs[k] += std::log(ratio)) : masses[k] * ratio;
      }
    }
    return {count, sum};
  }

  double unit_;  // the count of a target of 1, at an exposure of 1
  double bias_;  // the counts' mean over the predicted one, which errors may have raised
  double dispersion_, heavy_share_;
};

// Where most counts are 0, the wrong values may outnumber the other sound ones.
bool are_mostly_counts(const Array& counts) {
  const Index whole = counts.unaryExpr(&is_whole).count(), zeros = (counts == 0).count();
  return 2 * whole > counts.size() && 5 * (whole - zeros) >= counts.size() - zeros;
}

// 0 if the targets are counts themselves, or the factor that makes weights the exposures of rates.
std::optional<double> exposure_per_weight(const Array& y, const Array& weights) {
  if ((weights == weights[0]).all())
    return are_mostly_counts(y) ? std::optional(0.0) : std::nullopt;
  const Array counts = y * weights;
  // Only the weights' ratios matter, so the least count is taken for 1 if they are rescaled.
  for (const double factor : {1 / (counts > 0).select(counts, kInfinity).minCoeff(), 1.0}) {
    const Index gain =
        (counts * factor).unaryExpr(&is_whole).count() - y.unaryExpr(&is_whole).count();
    if (factor > 0 && 10 * gain > (y != 0).count() && are_mostly_counts(counts * factor))
      return factor;
  }
  return are_mostly_counts(y) ? std::optional(0.0) : std::nullopt;
}

std::vector<Proposal> count_proposals(const Survey& survey, bool demanded) {
  const std::optional<double> factor = exposure_per_weight(survey.y, survey.weights);
  const Array counts = factor > 0.0 ? Array(survey.y * survey.weights * *factor) : survey.y;
  const bool small =
      survey.share(counts > kLargeCount) < 0.5 && survey.share(counts > 20 * kLargeCount) < 0.01;
  std::vector<Proposal> proposals;
  if (demanded && !(factor > 0.0 && small)) proposals = kPositiveFamily.proposals(survey, true);
  const bool coarse = factor == 0.0 && survey.step > 1.5;  // such as multiples of ten
  if (!factor || !small || coarse || (!demanded && survey.share(survey.y < 0) > 0.05))
    return proposals;
  // A rate's probability and another law's density can't be compared, so rates always win.
  const double handicap = *factor > 0 ? -1e3 : -kFavour - favour_of_zeros(survey);
  proposals.push_back(
      {2, std::make_shared<CountLaw>(survey.unit, 1, 0), survey.unit, handicap, *factor});
  return proposals;
}

std::optional<Objection> count_objection(const Array& y, const Array& weights) {
  if (const auto objection = kPositiveFamily.objection(y, weights)) return objection;
  if ((weights != weights[0]).any() || are_mostly_counts(y)) return {};
  return Objection(
      "needs whole numbers, or rates with their exposures as sample_weight, but most targets are "
      "fractions",
      !y.unaryExpr(&is_whole));
}

}  // namespace

const Family kCountFamily{"count", false, count_proposals, count_objection};

LawPointer load_count_law(const State& state) {
  return std::make_shared<CountLaw>(state.number("count_unit", 1e-300), state.number("dispersion"),
                                    state.number("heavy_share"), state.number("bias"));
}

}  // namespace robustelm

#include "audit/spread.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace robustelm::audit {
namespace {

constexpr double kFurthest = 200;  // of a score

double log_odds(double share) { return std::log(share / (1 - share)); }

double share_above(double score) { return 1 / (1 + std::exp(std::min(score, kFurthest))); }

// As std::lower_bound, without the branches that it would mispredict.
std::size_t count_below(const std::vector<double>& ascending, double value) {
  const double* first = ascending.data();
  for (std::size_t size = ascending.size(); size > 1; size -= size / 2) {
    first += first[size / 2 - 1] < value ? size / 2 : 0;
  }
  return static_cast<std::size_t>(first - ascending.data()) + (*first < value);
}

}  // namespace

double Tail::depth(double value) const {
  return std::log1p(shape * std::max(value - start, 0.0) / width) / shape;
}

Spread::Spread(std::vector<double> values, std::vector<double> edges, Tail lower, Tail upper,
               double step)
    : values_(std::move(values)),
      edges_(std::move(edges)),
      lower_(lower),
      upper_(upper),
      step_(step) {
  for (std::size_t at = 0; at < values_.size(); ++at) {
    scores_.push_back(log_odds((edges_[at] + edges_[at + 1]) / 2));
    commonest_ = std::max(commonest_, edges_[at + 1] - edges_[at]);
  }
  lower_leap_ = scores_.front() - log_odds(edges_.front());
  upper_leap_ = log_odds(edges_.back()) - scores_.back();
}

double Spread::score(double value) const {
  if (value >= values_.back()) {
    const double depth = upper_.depth(value);
    return std::min(scores_.back() + upper_leap_ * std::min(depth, 1.0) + depth, kFurthest);
  }
  if (!(value > values_.front())) {
    const double depth = lower_.depth(-value);
    return std::max(scores_.front() - lower_leap_ * std::min(depth, 1.0) - depth, -kFurthest);
  }
  const std::size_t next = count_below(values_, value);
  const double short_of = (values_[next] - value) / (values_[next] - values_[next - 1]);
  return scores_[next] - short_of * (scores_[next] - scores_[next - 1]);
}

Spread::Sides Spread::sides(double score) const {
  if (score > scores_.back()) {
    const double above = std::min(share_above(score), 1 - edges_.back());
    return {1 - above, above};
  }
  if (score < scores_.front()) {
    const double below = std::min(share_above(-score), edges_.front());
    return {below, 1 - below};
  }
  const std::size_t first = count_below(scores_, score);
  return {edges_[first], 1 - edges_[first + (scores_[first] == score)]};
}

Standing Spread::standing(double score, double centre) const {
  const Sides own = sides(score), opposite = sides(2 * centre - score);
  const double worse = score > centre ? own.above + opposite.below : own.below + opposite.above;
  return {worse, std::max(1 - own.below - own.above, 0.0)};
}

double Spread::near(double value, double reach) const {
  const double low = score(value - reach), high = score(value + reach);
  const Sides start = sides(low), end = sides(high);
  const double seen = low > 0 ? start.above - end.above : end.below - start.below;
  const double smooth =
      share_above(std::min(std::abs(low), std::abs(high))) * -std::expm1(low - high);
  return std::max(seen, smooth / 4) + 1e-100;
}

}  // namespace robustelm::audit

#include "faults/statistics.hpp"

#include <numeric>

namespace robustelm::faults {
namespace {

constexpr Index kMostSampled = 2048;

// Multiples of the golden ratio are spread evenly, and fall in step with no cycle of the series.
template <class At>
Values sampled(Index count, const At& at) {
  Values sample(std::clamp<Index>(count, 0, kMostSampled));
  for (Index i = 0; i < count_of(sample); ++i) {
    const double turns = i * 0.6180339887498949;
    const double place = (turns - static_cast<Index>(turns)) * count;
    sample[i] = at(count <= kMostSampled ? i : static_cast<Index>(place));
  }
  return sample;
}

void drop_unknown(Values& values) {
  const auto is_unknown = [](double value) { return std::isnan(value); };
  values.erase(std::remove_if(values.begin(), values.end(), is_unknown), values.end());
}

double in_place(Values& values, Index place) {
  std::nth_element(values.begin(), values.begin() + place, values.end());
  return values[place];
}

// The log weight of all sets of candidates that end before each one begins, and then of all sets.
Values weights_before(const std::vector<Stretch>& candidates, const Values& odds) {
  std::vector<Index> order(candidates.size()), ends;
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return candidates[a].end < candidates[b].end; });
  Values before(candidates.size()), totals{0};
  for (const Index k : order) {
    before[k] =
        totals[std::lower_bound(ends.begin(), ends.end(), candidates[k].begin) - ends.begin()];
    totals.push_back(log_sum(totals.back(), before[k] + odds[k]));
    ends.push_back(candidates[k].end);
  }
  before.push_back(totals.back());
  return before;
}

}  // namespace

double at_share(Values values, double share) {
  drop_unknown(values);
  return values.empty() ? 0 : in_place(values, static_cast<Index>(share * (values.size() - 1)));
}

double at_share(const Values& values, Stretch stretch, double share) {
  const Index begin = std::max<Index>(stretch.begin, 0);
  const Index end = std::min(stretch.end, count_of(values));
  return at_share(sampled(end - begin, [&](Index i) { return values[begin + i]; }), share);
}

double middle(Values values) {
  drop_unknown(values);
  if (values.empty()) return kUnknown;
  const Index half = count_of(values) / 2;
  const double upper = in_place(values, half);
  if (values.size() % 2) return upper;
  return upper / 2 + *std::max_element(values.begin(), values.begin() + half) / 2;
}

double deviation_of(Values values) {
  Values sizes = sampled(count_of(values), [&](Index i) { return std::abs(values[i]); });
  drop_unknown(sizes);
  if (sizes.empty()) return 0;
  const Index zeros = std::count(sizes.begin(), sizes.end(), 0.0), count = count_of(sizes);
  const double usual = in_place(sizes, (count - 1) / 2) / kQuartile;
  if (zeros == 0 || zeros == count) return usual;
  return std::max(usual, in_place(sizes, zeros + (count - zeros) / 4));
}

Values changes_over(const Values& values, Index lag) {
  return sampled(count_of(values) - lag,
                 [&](Index i) { return std::abs(values[i + lag] - values[i]); });
}

double step_deviation(const Values& values, Stretch stretch) {
  const Index begin = std::max<Index>(stretch.begin, 0);
  const Index end = std::min(stretch.end, count_of(values));
  const auto step = [&](Index i) { return std::abs(values[begin + i + 1] - values[begin + i]); };
  return at_share(sampled(end - begin - 1, step), 0.5) / kQuartile;
}

Wander::Wander(const Values& values) : deviations_{deviation_of(changes_over(values, 1))} {
  for (Index lag = 2; 3 * lag <= count_of(values); lag *= 2) {
    deviations_.push_back(std::max(deviations_.back(), deviation_of(changes_over(values, lag))));
  }
}

double Wander::over(double steps) const {
  const double place = std::log2(std::max(steps, 1.0));
  if (!(place < count_of(deviations_) - 1)) return deviations_.back();
  const Index below = static_cast<Index>(place);
  return deviations_[below] + (place - below) * (deviations_[below + 1] - deviations_[below]);
}

Values disjoint_probabilities(const std::vector<Stretch>& candidates, const Values& odds) {
  std::vector<Stretch> mirrored;
  for (const Stretch& each : candidates) mirrored.push_back({-each.end, -each.begin});
  const Values before = weights_before(candidates, odds), after = weights_before(mirrored, odds);
  Values probabilities(odds.size());
  for (Index k = 0; k < count_of(odds); ++k) {
    probabilities[k] = std::min(std::exp(before[k] + odds[k] + after[k] - before.back()), 1.0);
  }
  return probabilities;
}

}  // namespace robustelm::faults

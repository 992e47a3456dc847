#include "encoding/target_scales.hpp"

#include <algorithm>
#include <cmath>

namespace robustelm {
namespace {

// No one value counts for more of the rows than this, so a placeholder can't set the scale.
constexpr double kLargestTie = 0.25;
// A target this many half-widths of the densest half from its middle is halfway to the end.
constexpr double kReach = 4;
constexpr Index kValuesForKnots = 512;

struct Range {
  double middle, half_width;
};

// The shortest range that holds half of some sorted values.
Range densest_half(const std::vector<double>& sorted) {
  std::vector<double> halves, totals{0};  // values are halved, so that no width overflows
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto last =
        std::find_if(first, sorted.end(), [&](double y) { return y / 2 > *first / 2; });
    halves.push_back(*first / 2);
    totals.push_back(totals.back() + std::min<double>(last - first, kLargestTie * sorted.size()));
    first = last;
  }
  if (halves.size() == 1) return {sorted[0], 1};
  std::vector<Range> ranges;
  double least = kInfinity;
  for (std::size_t start = 0, end = 1; end < halves.size(); ++start) {
    end = std::max(end, start + 1);
    while (end < halves.size() && totals[end + 1] <= totals[start] + totals.back() / 2) ++end;
    if (end == halves.size()) break;
    ranges.push_back({halves[end] + halves[start], halves[end] - halves[start]});
    least = std::min(least, ranges.back().half_width);
  }
  // The first of nearly equal ones, so that ties survive a change of units.
  return *std::find_if(ranges.begin(), ranges.end(),
                       [&](Range range) { return range.half_width * (1 - 1e-6) <= least; });
}

std::vector<double> knots_of(const std::vector<double>& sorted) {
  std::vector<double> knots(kRankKnots);
  for (Index k = 0; k < kRankKnots; ++k) {
    knots[k] = sorted[k * (sorted.size() - 1) / (kRankKnots - 1)];
  }
  return knots;
}

Index knots_below(const std::vector<double>& knots, double value) {
  Index below = 0;
  for (Index step = kRankKnots / 2; step > 0; step /= 2) {
    below += step * (knots[below + step - 1] < value);
  }
  return below + (knots[below] < value);
}

}  // namespace

TargetScales target_scales(const double* targets, Index count, std::vector<double> sample) {
  std::sort(sample.begin(), sample.end());
  const Range bulk = densest_half(sample);
  const auto place_of = [&](double y) {
    return 0.5 + std::atan((y - bulk.middle) / bulk.half_width / kReach) / double{EIGEN_PI};
  };
  for (double& value : sample) value = place_of(value);
  const std::vector<double> knots = knots_of(sample);
  std::vector<double> shares;
  for (const double knot : knots) {
    const auto [first, last] = std::equal_range(sample.begin(), sample.end(), knot);
    shares.push_back(((first - sample.begin()) + (last - sample.begin())) / (2.0 * sample.size()));
  }

  TargetScales scales{Vector(count), Vector(count)};
  for (Index i = 0; i < count; ++i) {
    const double place = scales.places[i] = std::clamp(place_of(targets[i]), 0.0, 1.0);
    const Index k = knots_below(knots, place);
    if (k == 0 || k == kRankKnots) {
      scales.ranks[i] = k == 0 ? shares.front() : shares.back();
    } else {
      const double short_of = (knots[k] - place) / (knots[k] - knots[k - 1]);
      scales.ranks[i] = shares[k] - short_of * (shares[k] - shares[k - 1]);
    }
  }
  return scales;
}

void rank_bins(const double* values, Index count, std::int32_t* bins) {
  std::vector<double> sample;
  std::copy_if(values, values + count, std::back_inserter(sample), [](double x) { return x == x; });
  if (const Index present = sample.size(); present > kValuesForKnots) {
    // Uneven steps, so that no cycle in the rows is in step with them.
    for (Index k = 0; k < kValuesForKnots; ++k) {
      const double jitter = std::fmod(k * 0.6180339887, 1.0);
      sample[k] = sample[static_cast<Index>((k + jitter) * present / kValuesForKnots)];
    }
    sample.resize(kValuesForKnots);
  }
  if (sample.empty()) sample.push_back(0);
  std::sort(sample.begin(), sample.end());
  const std::vector<double> knots = knots_of(sample);
  for (Index i = 0; i < count; ++i) {
    bins[i] = std::isnan(values[i]) ? kRankKnots + 1 : knots_below(knots, values[i]);
  }
}

}  // namespace robustelm

#include "likelihood/ties.hpp"

#include <algorithm>
#include <cmath>

#include "data/selection.hpp"

namespace robustelm {
namespace {

constexpr Index kLeastRepeats = 3, kNeighbours = 2;
// An atom is this many times as common as the repeated values beside it.
constexpr double kLeastContrast = 3;
// Inside the targets' range round numbers recur too, so an atom there must be commoner.
constexpr double kLeastOuterShare = 0.002, kLeastInnerShare = 0.02, kOuterRows = 0.02;
constexpr double kLeastEndShare = 0.08, kLeastGridShare = 0.15;
// In a small table, a value can recur a few times by chance.
constexpr double kLeastCommonRows = 8;
// Beyond this many usual gaps, a repeated value is no neighbour.
constexpr double kNeighbourhood = 5;
constexpr double kClearlyOff = 0.1;   // in steps
constexpr double kFinestParts = 1e4;  // of a step: every round part of it is a multiple of these

struct Run {
  double value;
  Index first, count;
};

bool is_commoner(Run a, Run b) { return a.count > b.count; }

double usual_gap(const std::vector<Run>& runs) {
  if (runs.size() < 3) return 0;
  Vector gaps(runs.size() - 1), weights(gaps.size());
  for (Index k = 0; k < gaps.size(); ++k) {
    gaps[k] = runs[k + 1].value - runs[k].value;
    weights[k] = static_cast<double>(std::min(runs[k].count, runs[k + 1].count));
  }
  return quantile(gaps.cwiseMin(1e300), weights, 0.4);
}

// People mostly choose round amounts, and sometimes less round ones. Counts have no such choice.
bool has_finer_grid(const Array& targets, const Ties& ties) {
  const auto are_off = [](const Array& steps) {
    return (steps - steps.round()).abs() > kGridTolerance;
  };
  const Array steps = (targets - ties.origin) / ties.step, finer = kFinestParts * steps;
  return ties.step != 1 && 2 * (are_off(steps) && are_off(finer)).count() < are_off(steps).count();
}

}  // namespace

Ties Ties::of(Array targets) {
  std::sort(targets.begin(), targets.end());
  const Index rows = targets.size();
  std::vector<Run> runs;
  for (Index first = 0, end = 0; first < rows; first = end) {
    while (end < rows && targets[end] == targets[first]) ++end;
    if (end - first >= kLeastRepeats) runs.push_back({targets[first], first, end - first});
  }

  const double reach = kNeighbourhood * usual_gap(runs);
  const Index count = static_cast<Index>(runs.size());
  std::vector<Run> atoms, others;
  Index on_grid = 0, in_atoms = 0;
  for (Index k = 0; k < count; ++k) {
    const Run& run = runs[k];
    Index rival = 1;
    for (Index j = std::max<Index>(k - kNeighbours, 0); j <= std::min(k + kNeighbours, count - 1);
         ++j) {
      // A negative code for "unknown" is no neighbour of a common 0.
      if (j != k && (runs[j].value < 0 || run.value >= 0) &&
          std::abs(runs[j].value - run.value) <= reach)
        rival = std::max(rival, runs[j].count);
    }
    const Index beyond = std::min(run.first, rows - run.first - run.count);
    const double least_share = beyond <= run.count           ? 0
                               : beyond <= kOuterRows * rows ? kLeastOuterShare
                                                             : kLeastInnerShare;
    const bool stands_out = run.count > kLeastContrast * rival && run.count >= least_share * rows &&
                            (least_share == 0 || run.count >= kLeastCommonRows);
    // Targets pile up at the end of a scale, even where the values beside it are common too.
    const bool ends_scale = (k == 0 || k + 1 == count) &&
                            run.count >= std::max(kLeastEndShare * rows, kLeastCommonRows);
    if (stands_out || ends_scale) atoms.push_back(run);
    if (!stands_out) others.push_back(run);
    (stands_out ? in_atoms : on_grid) += run.count;
  }

  Ties ties;
  if (on_grid > kLeastGridShare * (rows - in_atoms)) ties.step = usual_gap(others);
  if (ties.step > 0) {
    std::stable_sort(others.begin(), others.end(), is_commoner);
    ties.origin = others[0].value;
    const auto steps_off = [&](Run run) {
      return std::abs(std::remainder((run.value - ties.origin) / ties.step, 1));
    };
    const auto is_common = [&](Run run) {
      return run.count >= std::max(kLeastInnerShare * rows, kLeastCommonRows);
    };
    // Errors recur too, if they are a tenth of values that recur.
    const auto is_slip = [&](Run run) {
      return std::any_of(runs.begin(), runs.end(), [&](Run other) {
        return std::abs(other.value - 10 * run.value) < kClearlyOff * ties.step;
      });
    };
    const Index own_levels = std::count_if(others.begin(), others.end(), [&](Run run) {
      return steps_off(run) > kGridTolerance && is_common(run) && !is_slip(run);
    });
    ties.marks_errors = own_levels < 2 && !has_finer_grid(targets, ties);
    // A value off the grid, such as 0.5 for "less than 1", need only stand out among its like.
    std::vector<Run> strays;
    std::copy_if(others.begin(), others.end(), std::back_inserter(strays),
                 [&](Run run) { return steps_off(run) > kClearlyOff; });
    const auto is_new = [&](Run run) {
      return std::none_of(atoms.begin(), atoms.end(), [&](Run a) { return a.value == run.value; });
    };
    if (!strays.empty() && is_common(strays[0]) &&
        (strays.size() == 1 || strays[0].count > kLeastContrast * strays[1].count) &&
        is_new(strays[0]))
      atoms.push_back(strays[0]);
  } else if (in_atoms > 0 && (targets == targets.round()).count() - in_atoms >
                                 kLeastGridShare * (rows - in_atoms)) {
    ties.step = 1;  // too few values to show their grid, as among rare counts
  }
  std::stable_sort(atoms.begin(), atoms.end(), is_commoner);
  atoms.resize(std::min<std::size_t>(atoms.size(), kMostAtoms));
  for (const Run& run : atoms) ties.atoms.push_back(run.value);
  std::sort(ties.atoms.begin(), ties.atoms.end());
  return ties;
}

}  // namespace robustelm

// One group's rows as a series, and the searches for its faulty spells.
#pragma once

#include "faults/statistics.hpp"

namespace robustelm::faults {

// Fewer wrong points in a row are single errors, which the rows' own error model judges.
inline constexpr Index kShortestSpell = 3;

// A point is the median of the rows that share a time.
struct Series {
  Values times, y;
  Values misses;               // y less its expected value, or NaN
  std::vector<Index> places;   // among all points, if these are only some
  std::vector<bool> is_mixed;  // the point's rows differ

  Index size() const { return count_of(y); }
  Series without(const std::vector<bool>& left_out) const;
};

// The inputs, when they predict a jump and so would acquit it. A fit may merely have learned the
// spell by heart, as when two probes are swapped at once; it then also predicts jumps that never
// come.
class Witness {
 public:
  explicit Witness(const Series& series) : series_(series) {}
  bool is_credible(double size);

 private:
  const Series& series_;
  bool is_heard_ = false;
  Values came_, failed_;  // the sizes of the steps that the inputs predict, in rising order
};

// Runs of one value that are far longer than the series' other runs.
std::vector<Fault> stuck_spells(const Series& series);

// The gaps that count: none, those on a straight scale, or those on a logarithmic one too.
enum class Gaps { none, straight, any };

// Marks the points that a wide gap cuts off from the bulk of the values.
std::vector<bool> islands_of(const Values& y, Gaps gaps);
// The runs of such points that neither chance, habit, the inputs nor a lasting change explains.
std::vector<Fault> island_spells(const Series& series, const std::vector<bool>& islands);
std::vector<Stretch> runs_of(const std::vector<bool>& marks);

// The searches below read the misses if `by_misses`, and else the values themselves.

// Spells in which the points scatter far more than before and after. Most of their steps are over
// `large_step` deviations.
std::vector<Fault> noisy_spells(const Series& series, bool by_misses, double large_step);

// Spells that begin with a jump, and end with one that undoes it. Levels are the means of `width`
// points. `earlier` are the shifted spells that the series is already known to have.
std::vector<Fault> shifted_spells(const Series& series, bool by_misses, Index width,
                                  const std::vector<Fault>& earlier);

bool is_power_of_ten(double factor, double tolerance);

// Searches one group's rows, and writes their part of the findings. Owners count from 0 in the
// faults that it returns.
std::vector<Fault> search_series(const Readings& readings, Stretch rows, Findings& findings);

// Groups that are wrong as a whole. It skips rows that have an owner, and seconds those of sound
// groups that nothing has seconded yet.
std::vector<Fault> faulty_groups(const Readings& readings, Findings& findings);

}  // namespace robustelm::faults

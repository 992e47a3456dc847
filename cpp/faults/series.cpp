// Peels the faults off one series, from the plainest to the subtlest. Each search then sees only
// points that the earlier ones left, so that one fault can't hide another.
#include "faults/series.hpp"

namespace robustelm::faults {
namespace {

constexpr Index kFewestPoints = 12;
// To judge the noise and the jumps, a series must show what is usual for it.
constexpr Index kFewestForJumps = 32;
constexpr Index kWideLevel = 16;
constexpr int kMostRounds = 3;

// `firsts` gets each point's first row, and then the end of the last.
Series points_of(const Readings& readings, Stretch rows, std::vector<Index>& firsts) {
  Series series;
  for (Index row = rows.begin, end; row < rows.end; row = end) {
    for (end = row + 1; end < rows.end && readings.times[end] == readings.times[row];) ++end;
    double y = readings.y[row], miss = readings.expected ? y - readings.expected[row] : kUnknown;
    bool is_mixed = false;
    if (end > row + 1) {
      Values values(readings.y + row, readings.y + end);
      is_mixed = std::count(values.begin(), values.end(), y) < end - row;
      y = middle(values);
      if (readings.expected) {
        for (Index i = row; i < end; ++i) values[i - row] -= readings.expected[i];
        miss = middle(std::move(values));
      }
    }
    if (std::isnan(y)) continue;  // a gap in an input
    firsts.push_back(row);
    series.places.push_back(series.size());
    series.times.push_back(readings.times[row]);
    series.y.push_back(y);
    series.misses.push_back(miss);
    series.is_mixed.push_back(is_mixed);
  }
  firsts.push_back(rows.end);
  return series;
}

// Marks the points that are far from the median of their five neighbours.
std::vector<bool> spikes_of(const Values& values) {
  const double far = 4 * deviation_of(changes_over(values, 1));
  const Index points = count_of(values);
  std::vector<bool> spikes(points);
  for (Index i = 0; i < points; ++i) {
    const Index first = std::clamp<Index>(i - 2, 0, points - 5);
    Index above = 0, below = 0;
    for (Index k = first; k < first + 5; ++k) {
      above += values[k] > values[i] + far, below += values[k] < values[i] - far;
    }
    if (std::max(above, below) < 3) continue;
    // Where all steps are large, as in a storm, a spike must be larger still.
    Values steps;
    for (Index k = std::max<Index>(i - 8, 1); k < std::min(i + 9, points); ++k) {
      steps.push_back(std::abs(values[k] - values[k - 1]));
    }
    const double miss = std::abs(values[i] - at_share(values, {first, first + 5}, 0.5));
    spikes[i] = miss > 10 * at_share(std::move(steps), 0.3);
  }
  return spikes;
}

class Peeling {
 public:
  explicit Peeling(Series series)
      : all_(std::move(series)),
        owners_(all_.size(), -1),
        is_out_(all_.size()),
        is_island_(all_.size()) {}

  const std::vector<Index>& owners() const { return owners_; }
  const std::vector<bool>& islands() const { return is_island_; }

  void peel_stuck() { take(all_, stuck_spells(all_)); }

  void peel_islands(Gaps gaps) {
    const Series rest = all_.without(is_out_);
    if (rest.size() < kFewestPoints) return;
    std::vector<bool> islands = islands_of(rest.y, gaps);
    mark_placeholders(rest.y, islands);
    take(rest, island_spells(rest, islands));
    // Long runs that are no fault are a level of the series, and short ones are strays.
    for (const Stretch& run : runs_of(islands)) {
      for (Index i = run.begin; i < run.end && run.length() < 8; ++i) {
        is_island_[rest.places[i]] = is_out_[rest.places[i]] = true;
      }
    }
  }

  void peel_subtle() {
    const Series rest = all_.without(is_out_), judged = left(true);
    by_misses_ =
        judged.size() >= kFewestPoints && at_share(changes_over(judged.misses, 1), 0.75) <
                                              0.8 * at_share(changes_over(judged.y, 1), 0.75);
    peel_from(by_misses_);
    // Where the inputs fail too, only the values themselves can tell.
    if (by_misses_ && judged.size() < rest.size()) peel_from(false);
  }

  // Makes one fault of those that overlap, or that are alike and nearly meet, and returns them.
  std::vector<Fault> merged() {
    std::vector<Fault> order = faults_, merged;
    std::stable_sort(order.begin(), order.end(),
                     [](const Fault& a, const Fault& b) { return a.begin < b.begin; });
    Index longest = 0;
    for (const Fault& next : order) {
      if (!merged.empty()) {
        Fault& last = merged.back();
        const bool alike = last.kind == next.kind && last.size == next.size;
        const Index reach =
            alike ? std::max(longest, next.length()) : std::min(longest, next.length()) / 8;
        if (next.begin - last.end <= reach) {
          const Stretch both{last.begin, std::max(last.end, next.end)};
          if (next.length() > longest) last = next, longest = next.length();
          static_cast<Stretch&>(last) = both;
          continue;
        }
      }
      merged.push_back(next), longest = next.length();
    }
    for (Index k = 0; k < static_cast<Index>(merged.size()); ++k) {
      for (Index i = merged[k].begin; i < merged[k].end; ++i) {
        if (owners_[i] >= 0 || is_island_[i]) owners_[i] = k;
      }
    }
    return merged;
  }

  // Calls `tell(point, level, of_misses, lone)` for each point outside the faults. The level is
  // what its sound neighbours say, of the misses or of the values, and `lone` is as in Findings.
  template <class Tell>
  void ask_neighbours(const Tell& tell) const {
    for (const bool of_misses : {false, true}) {
      if (of_misses && !by_misses_) continue;
      const Series rest = left(of_misses);
      if (rest.size() < kFewestPoints) continue;
      const Values& values = of_misses ? rest.misses : rest.y;
      const std::vector<bool> spikes = spikes_of(values);
      const Series sound = rest.without(spikes);
      const Values& levels = of_misses ? sound.misses : sound.y;
      const double step = deviation_of(changes_over(values, 1)), spread = long_spread(rest);
      const bool is_smooth = step < spread / 2;
      const Index reach = is_smooth ? 1 : 5;
      for (Index i = 0, next = 0; i < all_.size(); ++i) {
        const bool is_sound = next < sound.size() && sound.places[next] == i;
        const Index before = next, after = next += is_sound;
        const double own = of_misses ? all_.misses[i] : all_.y[i];
        if (owners_[i] >= 0 || (std::isnan(all_.misses[i]) ? of_misses : of_misses != by_misses_))
          continue;
        const auto level = [&](Stretch side) {
          if (side.end <= 0 || side.begin >= sound.size()) return kInfinity;
          return reach == 1 ? levels[side.begin] : at_share(levels, side, 0.5);
        };
        const double earlier = level({before - reach, before}),
                     later = level({after, after + reach});
        const double nearer = std::abs(own - earlier) < std::abs(own - later) ? earlier : later;
        const double miss = std::abs(own - nearer);
        double lone = 0;
        if (!is_sound && is_smooth && std::abs(earlier - later) < miss / 4 && !is_shown(i, miss)) {
          const double usual = std::max(step, step_deviation(levels, {before - 8, after + 8}));
          lone = logistic(4 * std::log(miss / std::max(10 * usual, spread)));
        }
        // With broken inputs, a value that is in keeping with the series can't be faulted.
        tell(i, is_sound && std::isnan(all_.misses[i]) ? own : nearer, of_misses, lone);
      }
    }
  }

 private:
  // A placeholder from beyond the usual values is one in its short runs too.
  void mark_placeholders(const Values& y, std::vector<bool>& islands) const {
    Values known;
    for (const Fault& fault : faults_) {
      if (fault.kind == Kind::placeholder) known.push_back(fault.size);
    }
    if (known.empty()) return;
    std::sort(known.begin(), known.end());
    const double low = at_share(y, {0, count_of(y)}, 0.02),
                 high = at_share(y, {0, count_of(y)}, 0.98);
    for (Index i = 0; i < count_of(y); ++i) {
      if (y[i] < low || y[i] > high)
        islands[i] = islands[i] || std::binary_search(known.begin(), known.end(), y[i]);
    }
  }

  // The points that are still in, less those with unknown misses if these are to be read.
  Series left(bool by_misses) const {
    std::vector<bool> left_out = is_out_;
    for (Index i = 0; i < all_.size() && by_misses; ++i) {
      left_out[i] = left_out[i] || std::isnan(all_.misses[i]);
    }
    return all_.without(left_out);
  }

  // The deviation of the difference between two misses that are far apart in time.
  static double long_spread(const Series& series) {
    const double spread = deviation_of(changes_over(series.misses, series.size() / 3));
    return spread > 0 ? spread : deviation_of(changes_over(series.y, series.size() / 3));
  }

  bool is_shown(Index point, double miss) const {
    const Index beside = point > 0 ? point - 1 : 1;
    const Values& other = by_misses_ ? all_.y : all_.misses;
    return !is_out_[beside] && std::abs(other[point] - other[beside]) < miss / 2;
  }

  // A spell's first or last point among all. The points that were set aside next to it are its own
  // for as long as they are nearer to it than to what lies beyond.
  Index edge_of(const Series& part, Index inside, Index side) const {
    const Index beyond = inside + side;
    const bool is_last = beyond < 0 || beyond == part.size();
    const Index stop = !is_last ? part.places[beyond] : side < 0 ? -1 : all_.size();
    Index edge = part.places[inside];
    for (Index next = edge + side, taken = 0;
         next != stop && taken < kShortestSpell && owners_[next] < 0; next += side, ++taken) {
      if (!is_last &&
          std::abs(all_.y[next] - part.y[inside]) >= std::abs(all_.y[next] - part.y[beyond]))
        break;
      edge = next;
    }
    return edge;
  }

  bool take(const Series& part, const std::vector<Fault>& spells) {
    for (Fault spell : spells) {
      spell.end = edge_of(part, spell.end - 1, 1) + 1, spell.begin = edge_of(part, spell.begin, -1);
      for (Index i = spell.begin; i < spell.end; ++i) owners_[i] = 0, is_out_[i] = true;
      faults_.push_back(spell);
    }
    return !spells.empty();
  }

  void peel_from(bool by_misses) {
    Series rest = left(by_misses);
    // The wildest go first, or they would be lost in a stretch that is merely rough.
    for (const double large_step : {50.0, 2.0}) {
      if (rest.size() < kFewestForJumps) return;
      if (take(rest, noisy_spells(rest, by_misses, large_step))) rest = left(by_misses);
    }
    bool is_stale = true;
    for (const Index width : {Index{1}, kWideLevel}) {
      for (int round = 0; round < kMostRounds; ++round) {
        if (is_stale) {
          rest = left(by_misses);
          if (rest.size() < kFewestForJumps) return;
          rest = rest.without(spikes_of(by_misses ? rest.misses : rest.y));
        }
        if (rest.size() < std::max(kFewestForJumps, 8 * width)) return;
        std::vector<Fault> shifted;
        for (const Fault& fault : faults_) {
          const bool is_shift = fault.kind == Kind::offset || fault.kind == Kind::scaled;
          if (is_shift && fault.length() >= kWideLevel && shifted.size() < 16)
            shifted.push_back(fault);
        }
        is_stale = take(rest, shifted_spells(rest, by_misses, width, shifted));
        if (!is_stale) break;
      }
    }
  }

  const Series all_;
  std::vector<Fault> faults_;
  std::vector<Index> owners_;
  std::vector<bool> is_out_, is_island_;
  bool by_misses_ = false;
};

}  // namespace

bool Witness::is_credible(double size) {
  if (!std::exchange(is_heard_, true)) {
    const double least = deviation_of(changes_over(series_.y, 1)) / 2;
    for (Index at = 1; at < series_.size(); ++at) {
      const double step = series_.y[at] - series_.y[at - 1];
      const double predicted = step - (series_.misses[at] - series_.misses[at - 1]);
      if (!(std::abs(predicted) > least)) continue;
      (step / predicted > 0.5 ? came_ : failed_).push_back(std::abs(predicted));
    }
    for (Values* sizes : {&came_, &failed_}) std::sort(sizes->begin(), sizes->end());
  }
  return as_large(came_, size) >= as_large(failed_, size);
}

Series Series::without(const std::vector<bool>& left_out) const {
  Series rest = *this;
  Index kept = 0;
  for (Index i = 0; i < size(); ++i) {
    if (left_out[i]) continue;
    rest.times[kept] = times[i], rest.y[kept] = y[i], rest.misses[kept] = misses[i];
    rest.places[kept] = places[i], rest.is_mixed[kept] = is_mixed[i];
    ++kept;
  }
  for (Values* values : {&rest.times, &rest.y, &rest.misses}) values->resize(kept);
  rest.places.resize(kept), rest.is_mixed.resize(kept);
  return rest;
}

std::vector<Fault> search_series(const Readings& readings, Stretch rows, Findings& findings) {
  if (rows.length() < kFewestPoints) return {};
  std::vector<Index> firsts;
  Series series = points_of(readings, rows, firsts);
  if (series.size() < kFewestPoints) return {};
  const Values own[] = {series.y, series.misses};
  Peeling peeling(std::move(series));
  peeling.peel_stuck();
  peeling.peel_islands(Gaps::any);
  peeling.peel_subtle();
  std::vector<Fault> faults = peeling.merged();
  for (Fault& fault : faults) fault.begin = firsts[fault.begin], fault.end = firsts[fault.end];
  for (Index i = 0; i < count_of(own[0]); ++i) {
    std::fill(&findings.owners[firsts[i]], &findings.owners[firsts[i + 1] - 1] + 1,
              peeling.owners()[i]);
  }
  peeling.ask_neighbours([&](Index point, double level, bool of_misses, double lone) {
    const bool is_batch = firsts[point + 1] - firsts[point] >= kShortestSpell;
    if (is_batch && lone < 0.5 && !peeling.islands()[point]) level = own[of_misses][point];
    for (Index row = firsts[point]; row < firsts[point + 1]; ++row) {
      findings.seconded[row] = level + (of_misses ? readings.expected[row] : 0);
      findings.lone[row] = lone;
    }
  });
  return faults;
}

void mark_broken(const Readings& input, bool far, bool* broken) {
  for (Index g = 0; g < input.groups(); ++g) {
    if (input.group(g).length() < kFewestPoints) continue;
    std::vector<Index> firsts;
    Series series = points_of(input, input.group(g), firsts);
    const Index points = series.size();
    if (points < kFewestPoints) continue;
    Peeling peeling(std::move(series));
    peeling.peel_stuck();
    peeling.peel_islands(far ? Gaps::straight : Gaps::none);
    for (Index i = 0; i < points; ++i) {
      if (peeling.owners()[i] < 0 && !peeling.islands()[i]) continue;
      std::fill(broken + firsts[i], broken + firsts[i + 1], true);
    }
  }
}

}  // namespace robustelm::faults

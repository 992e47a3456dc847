#include "faults/faults.hpp"

#include <unordered_map>

#include "faults/series.hpp"

namespace robustelm::faults {
namespace {

// What each time at which a spell begins saw in all series: each step, in its series' deviations.
using Steps = std::unordered_map<double, Values>;

void gather_steps(const Readings& readings, Steps& steps) {
  for (Index g = 0; g < readings.groups(); ++g) {
    const Stretch rows = readings.group(g);
    double deviation = kUnknown;
    for (Index row = rows.begin + 1; row < rows.end; ++row) {
      const auto found = steps.find(readings.times[row]);
      if (found == steps.end() || readings.times[row - 1] == readings.times[row]) continue;
      if (std::isnan(deviation)) {
        deviation = deviation_of(changes_over({readings.y + rows.begin, readings.y + rows.end}, 1));
      }
      found->second.push_back((readings.y[row] - readings.y[row - 1]) / deviation);
    }
  }
}

// A shift that most series make at the same time, such as a holiday's, is a real event.
void acquit_shared(const Readings& readings, std::vector<std::vector<Fault>>& spells) {
  const auto is_shift = [](const Fault& f) {
    return f.kind == Kind::offset || f.kind == Kind::scaled;
  };
  Steps steps;
  for (const auto& of_group : spells) {
    for (const Fault& spell : of_group) {
      if (is_shift(spell)) steps[readings.times[spell.begin]];
    }
  }
  if (steps.empty()) return;
  gather_steps(readings, steps);
  for (auto& [time, all] : steps) all = {all.size() >= 3 ? middle(all) : 0};
  for (auto& of_group : spells) {
    for (Fault& spell : of_group) {
      if (!is_shift(spell)) continue;
      const bool rises = spell.size > (spell.kind == Kind::scaled ? 1 : 0);
      if ((rises ? 1 : -1) * steps[readings.times[spell.begin]][0] > 2) spell.probability = 0;
    }
  }
}

void find_spells(const Readings& readings, const Runtime& runtime, Findings& findings) {
  std::vector<std::vector<Fault>> spells(readings.groups());
  const Blocks blocks = slabs_of(readings.groups(), 1);
  const int threads = runtime.threads_for(blocks.count(), 1e3 * findings.owners.size());
  runtime.run(threads, blocks.count(), [&](Index block, int) {
    for (Index g = blocks.begin(block); g < blocks.begin(block) + blocks.length(block); ++g) {
      spells[g] = search_series(readings, readings.group(g), findings);
    }
  });
  if (readings.groups() >= 3) acquit_shared(readings, spells);
  for (const auto& of_group : spells) {
    for (const Fault& spell : of_group) {
      const Index number = spell.probability > 0 ? static_cast<Index>(findings.faults.size()) : -1;
      for (Index row = spell.begin; row < spell.end; ++row) {
        if (findings.owners[row] < 0) continue;
        findings.owners[row] = number;
        if (number < 0) findings.seconded[row] = readings.y[row];
      }
      if (number >= 0) findings.faults.push_back(spell);
    }
  }
}

}  // namespace

Findings find_faults(const Readings& readings, const Runtime& runtime) {
  const Index rows = readings.starts.back();
  Findings findings{{}, std::vector<Index>(rows, -1), Values(rows, kUnknown), Values(rows)};
  if (readings.times) find_spells(readings, runtime, findings);
  runtime.poll();
  if (readings.groups() < 3) return findings;
  for (const Fault& group : faulty_groups(readings, findings)) {
    std::replace(findings.owners.begin() + group.begin, findings.owners.begin() + group.end,
                 Index{-1}, static_cast<Index>(findings.faults.size()));
    findings.faults.push_back(group);
  }
  return findings;
}

}  // namespace robustelm::faults

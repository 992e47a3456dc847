// The families of targets. Each says which links and laws are worth trying on given targets.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "likelihood/law.hpp"

namespace robustelm {

// One output's targets on a sample of the rows, and what a first robust fit made of them.
struct Survey {
  Array y, weights;  // the weights as the caller gave them
  Array beliefs;     // that each row is sound
  double step;       // of the grid that most targets lie on, or 0
  double unit;       // the size of a usual target, if none can be negative
  double spread;     // the reach of their bulk
  double least_scale;

  // Of the rows that are believed.
  double share(const Eigen::Array<bool, Eigen::Dynamic, 1>& among) const {
    return among.select(beliefs, 0.0).sum() / std::max(beliefs.sum(), 1e-300);
  }
};

struct Proposal {
  int link_power;
  LawPointer law;  // of targets in `unit`
  double unit;
  double handicap = 0;             // the log-likelihood, for each row, that it must make up for
  double exposure_per_weight = 0;  // if the targets are rates
};

// Why a family can't describe some targets at all, and the first of them that shows it.
struct Objection {
  Objection(const char* problem, const Eigen::Array<bool, Eigen::Dynamic, 1>& unfit)
      : problem(problem), row(std::find(unfit.begin(), unfit.end(), true) - unfit.begin()) {}

  const char* problem;
  Index row;
};

struct Family {
  const char* name;
  bool takes_negatives;
  // Empty if the family doesn't suit the targets. If it is `demanded`, it makes the best of them.
  std::vector<Proposal> (*proposals)(const Survey& survey, bool demanded);
  std::optional<Objection> (*objection)(const Array& y, const Array& weights);
};

extern const Family kRealFamily, kPositiveFamily, kCountFamily;
inline const Family* const kFamilies[] = {&kRealFamily, &kPositiveFamily, &kCountFamily};
inline constexpr Index kFamilyCount = std::size(kFamilies);

// Its place in kFamilies.
inline std::optional<Index> family_named(std::string_view name) {
  for (Index family = 0; family < kFamilyCount; ++family) {
    if (name == kFamilies[family]->name) return family;
  }
  return {};
}

// Targets that pile up at 0 rest on it, and the few below it are wrong. So a family without
// negatives is given this much log-likelihood for each row.
inline double favour_of_zeros(const Survey& survey) {
  return survey.share(survey.y == 0) > 0.1 ? 0.05 : 0;
}

LawPointer load_count_law(const State& state);

}  // namespace robustelm

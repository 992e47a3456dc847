// What a caller may say of the targets. The error model is the same for every family.
#pragma once

#include <optional>
#include <string_view>

#include "runtime/types.hpp"

namespace robustelm {

// Model files hold these numbers. Each family is a part of the one before.
enum Family : Index { kReal, kPositive, kCount, kFamilies };
inline constexpr const char* kFamilyNames[kFamilies] = {"real", "positive", "count"};

std::optional<Family> family_named(std::string_view name);

// Why a family can't describe some targets at all, and the first of them that shows it.
struct Objection {
  const char* problem;
  Index row;
};
std::optional<Objection> objection_to(Family family, const Vector& y, const Vector& weights);

// For the family of counts: what the weights are multiplied by to be the exposures of rates. It is
// 0 if the targets are counts themselves.
double exposure_per_weight(const Vector& y, const Vector& weights);

}  // namespace robustelm

// A Model as it is saved.
#include "errors/model.hpp"

namespace robustelm::errors {
namespace {

constexpr double kLarge = 1e100, kSmall = 1e-100;

// Calls `visit` with the name, the place and the limits of each saved number or table.
template <class AnyModel, class Visit>
void visit_fields(AnyModel& model, Visit visit) {
  auto& m = model.mixture;
  visit("family", model.family, kReal, kCount);
  visit("has_verified", m.has_verified, 0, 1);
  visit("centre", m.axis.centre, -State::kLargest, State::kLargest);
  visit("unit", m.axis.unit, std::numeric_limits<double>::denorm_min(), State::kLargest);
  visit("step", m.axis.step, 0, kLarge);
  visit("atoms", m.axis.atoms, -State::kLargest, State::kLargest);
  visit("isolations", m.axis.isolations, 0, 1);
  visit("majority", m.axis.majority, -1, Axis::kMostAtoms);
  visit("has_one_sign", m.axis.has_one_sign, 0, 1);
  visit("knots", m.axis.knots, -kLarge, kLarge);
  visit("exposure", m.exposure, 0, State::kLargest);
  visit("least", m.least, -kInfinity, 0);
  visit("expected_share", m.expected_share, -1, 1);
  visit("levels", m.levels, -kLarge, kLarge);
  visit("biases", m.biases, -kLarge, kLarge);
  visit("misses", m.misses, kSmall, kLarge);
  visit("offsets", m.offsets, -kLarge, kLarge);
  visit("latents", m.latents, -kLarge, kLarge);
  visit("shifts", m.shifts, -kLarge, kLarge);
  visit("scales", m.scales, kSmall, kLarge);
  visit("skew", m.noise.skew, -0.9, 0.9);
  visit("low_tail", m.noise.tails[0], -0.4, 1);
  visit("high_tail", m.noise.tails[1], -0.4, 1);
  visit("rates", m.rates, 0, 1.001);
  visit("weights", m.weights, 0, 1);
  visit("cleared", m.cleared, 0, 1);
  visit("shift_unit", m.shift_unit, kSmall, kLarge);
  visit("copied", m.copied, 0, 1.001);
  visit("true_logits", model.true_logits, -kLarge, kLarge);
  visit("needed_logits", model.needed_logits, -kLarge, kLarge);
  visit("first_level", model.first_level, -kLarge, kLarge);
  visit("last_level", model.last_level, -kLarge, kLarge);
  visit("low", model.low, -kInfinity, State::kLargest);
  visit("high", model.high, -State::kLargest, kInfinity);
  visit("whole", model.whole, 0, 1);
  visit("story_shares", model.story_shares, kSmall, 1);
  visit("codes", model.codes, -State::kLargest, State::kLargest);
  visit("deviation", model.deviation, 0, State::kLargest);
  visit("sensitivity", model.sensitivity, 0, 1);
}

bool rises(const Values& values) {
  return size_of(values) >= 2 &&
         std::adjacent_find(values.begin(), values.end(), std::greater_equal<>()) == values.end();
}

}  // namespace

// Infinite limits are saved as the largest numbers.
State Model::state() const {
  State state;
  visit_fields(*this, [&](const char* name, const auto& field, double, double) {
    if constexpr (std::is_same_v<decltype(field), const Values&>) {
      state.put(name, array_of(field));
    } else {
      state.put(name, std::clamp<double>(field, -State::kLargest, State::kLargest));
    }
  });
  return state;
}

Model Model::from_state(const State& state) {
  Model model;
  visit_fields(model, [&](const char* name, auto& field, double low, double high) {
    if constexpr (std::is_same_v<decltype(field), Values&>) {
      const Array& values = state.array(name, State::kAnyLength, low, high);
      field.assign(values.begin(), values.end());
    } else if constexpr (std::is_same_v<decltype(field), Family&>) {
      field = static_cast<Family>(static_cast<Index>(state.number(name, low, high)));
    } else {
      field = static_cast<std::decay_t<decltype(field)>>(state.number(name, low, high));
    }
  });
  const Mixture& m = model.mixture;
  const Index levels = size_of(m.levels), knots = size_of(m.axis.knots);
  State::require(m.atoms() <= Axis::kMostAtoms && (m.atoms() < 2 || rises(m.axis.atoms)), "atoms");
  State::require(rises(m.axis.knots), "knots");
  State::require(rises(m.levels), "levels");
  State::require(rises(m.latents), "latents");
  for (const char* name : {"biases", "misses", "offsets", "shifts", "scales"})
    state.array(name, levels);
  for (const auto& [name, length] :
       {std::pair("isolations", m.atoms()),
        {"latents", knots},
        {"rates", (m.atoms() + 1) * levels},
        {"weights", kComponents},
        {"cleared", kComponents},
        {"copied", knots + m.atoms()},
        {"true_logits", kLogits},
        {"story_shares", kStories},
        {"needed_logits", model.needed_logits.empty() ? 0 : kLogits}}) {
    state.array(name, length);
  }
  State::require(m.weights[kWild] > 0 && m.share() < 0.9, "weights");
  State::require(model.low <= model.high, "low");
  return model;
}

}  // namespace robustelm::errors

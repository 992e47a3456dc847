// An error model as it is saved.
#include "likelihood/error_model.hpp"
#include "likelihood/student_law.hpp"
#include "likelihood/ties.hpp"

namespace robustelm {

State ErrorModel::state() const {
  State state;
  state.put("family", static_cast<double>(family));
  state.put("origin", origin);
  state.put("unit", unit);
  state.put("usual_exposure", usual_exposure);
  state.put("discrete", law->is_discrete());
  law->save(state);
  state.put("knots", knots);
  const Index count = static_cast<Index>(atoms.size());
  Array values(count), usual(count), placeholders(count), doubted(count),
      rates(count * knots.size());
  for (Index k = 0; k < count; ++k) {
    values[k] = atoms[k].value, placeholders[k] = atoms[k].placeholder,
    doubted[k] = atoms[k].doubted, usual[k] = atoms[k].usual;
    rates.segment(k * knots.size(), knots.size()) = atoms[k].rates;
  }
  state.put("atoms", values);
  state.put("atom_placeholders", placeholders);
  state.put("atom_shares", usual);
  state.put("atom_doubted", doubted);
  state.put("atom_rates", rates);
  state.put("atom_width", atom_width);
  state.put("shares", shares);
  state.put("far_share", far_share);
  for (const auto& [name, range] :
       {std::pair("wild", wild), {"stray", stray}, {"raised", raised}, {"lowered", lowered}}) {
    state.put(name, Array{{range.low, range.high}});
  }
  copied.save(state);
  state.put("missed_share", missed_share);
  state.put("grid_origin", grid.origin);
  state.put("grid_step", grid.step);
  state.put("off_grid", Array{{grid.sound_off, grid.wrong_off}});
  true_shares.save(state);
  state.put("deviation", deviation);
  return state;
}

ErrorModel ErrorModel::from_state(const State& state) {
  ErrorModel model;
  model.family = static_cast<Index>(state.number("family", 0, kFamilyCount - 1));
  model.origin = state.number("origin");
  model.unit = state.number("unit", 1e-300);
  model.usual_exposure = state.number("usual_exposure", 1e-300);
  model.knots = state.array("knots", State::kAnyLength, -1e100, 1e100);
  const Index knots = model.knots.size();
  State::require(
      knots >= 2 && (model.knots.tail(knots - 1) - model.knots.head(knots - 1) > 1e-100).all(),
      "knots");
  model.law =
      state.number("discrete") != 0 ? load_count_law(state) : load_student_law(state, knots);
  const Array& values = state.array("atoms", State::kAnyLength);
  const Index count = values.size();
  State::require(count <= kMostAtoms && std::is_sorted(values.begin(), values.end()), "atoms");
  for (Index k = 0; k < count; ++k) {
    model.atoms.push_back({values[k],
                           state.array("atom_rates", count * knots, 0, 1).segment(k * knots, knots),
                           state.array("atom_shares", count, 0, 1)[k],
                           state.array("atom_placeholders", count, 0, 1)[k],
                           state.array("atom_doubted", count)[k] != 0});
  }
  model.atom_width = state.number("atom_width", 1e-100);
  model.shares = state.array("shares", kErrorKinds, 0, 1);
  State::require(model.shares[kWild] > 1e-100 && model.error_share() < 1, "shares");
  model.wild = read_range(state, "wild");
  model.far_share = state.number("far_share", 1e-12, 1 - 1e-12);
  model.stray = read_range(state, "stray");
  model.raised = read_range(state, "raised");
  model.lowered = read_range(state, "lowered");
  model.copied = Histogram::from_state(state);
  model.missed_share = state.number("missed_share", 0, 1);
  const Array& off_grid = state.array("off_grid", 2, 1e-100, 1 - 1e-9);
  model.grid = {state.number("grid_origin"), state.number("grid_step", 0), off_grid[0],
                off_grid[1]};
  model.true_shares = ShareCorrection::from_state(state, knots);
  model.deviation = state.number("deviation", 0);
  return model;
}

}  // namespace robustelm

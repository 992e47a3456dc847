#include "errors/fitted.hpp"

namespace robustelm {
namespace errors {
namespace {

constexpr int kRelearningSteps = 3;

Targets targets_of(const Vector& y, const Vector& weights) {
  return {{y.begin(), y.end()}, counts_of({weights.begin(), weights.end()}), {}, {}};
}

class Fitted final : public ErrorModel {
 public:
  explicit Fitted(Model fitted) : model(std::move(fitted)), scales_(model.mixture) {}

  Family family() const override { return model.family; }
  State state() const override { return model.state(); }

  Belief believe(const Forecast& forecast, double y) const override {
    const Mixture& m = model.mixture;
    const Scales::Weighing found = scales_.weigh(m.row(forecast, y));
    const double width = 2 * m.half_cell(m.axis.scaled(y), forecast.exposure);
    return {1 - found.doubt, std::log(width / found.chance) + std::log(m.axis.unit)};
  }
  Causes causes(const Forecast& forecast, double y) const override {
    return model.causes(scales_, forecast, y);
  }

  Quantile quantile(double share, Index rows) const override {
    return [quantile = errors::Quantile(model, share, rows)](const Forecast& forecast) {
      return quantile.at(forecast);
    };
  }
  Range interval(double coverage, Index rows) const override {
    const double share = model.lower_share(coverage);
    return [low = quantile(share, rows), high = quantile(1 - share, rows)](
               const Forecast& forecast) { return std::pair(low(forecast), high(forecast)); };
  }

  ErrorsPointer relearned(const Forecasts& forecasts, const Vector& y,
                          const Vector& weights) const override {
    // These rows don't say which of them were verified, so a new fit would forget what those
    // showed.
    Model next = model.mixture.has_verified
                     ? Model::of(Runtime(), model.mixture, targets_of(y, weights), forecasts, 1)
                     : relearn(*this, model.mixture.blank(), forecasts, y, weights);
    next.family = model.family, next.low = model.low, next.high = model.high;
    return errors_of(std::move(next));
  }

  const Model model;

 private:
  const Scales scales_;
};

}  // namespace

ErrorsPointer errors_of(Model model) { return std::make_shared<Fitted>(std::move(model)); }

Model relearn(const ErrorModel& judge, Mixture blank, const Forecasts& forecasts, const Vector& y,
              const Vector& weights) {
  const Targets targets = targets_of(y, weights);
  Values beliefs;
  double doubted = 0;
  for (Index i = 0; i < y.size(); ++i) {
    const double sound = judge.believe(forecasts[i], y[i]).sound;
    beliefs.push_back(sound < kLeastBelief ? 0 : sound);
    doubted += targets.counts[i] * (1 - sound);
  }
  blank.axis = Axis::of(targets.y, targets.counts);
  const Runtime one_thread;
  Fit fit(one_thread, std::move(blank), targets, forecasts, beliefs,
          doubted / sum_of(targets.counts));
  fit.climb(kRelearningSteps);
  fit.see(forecasts);
  fit.climb(kRelearningSteps);
  return Model::of(one_thread, fit.mixture(), targets, forecasts, 1);
}

}  // namespace errors

ErrorsPointer load_errors(const State& state) {
  if (state.arrays.count("origin")) return errors::load_format2(state);
  return errors::errors_of(errors::Model::from_state(state));
}

std::optional<State> quantile_table(const ErrorModel& errors, const Vector& shares) {
  const auto* fitted = dynamic_cast<const errors::Fitted*>(&errors);
  if (!fitted) return {};
  State state;
  Array table;
  for (Index k = 0; k < shares.size(); ++k) {
    const errors::Quantile quantile(fitted->model, shares[k], Index{1} << 20);
    table.conservativeResize(quantile.table.size() * shares.size());
    for (Index j = 0; j < errors::size_of(quantile.table); ++j)
      table[j * shares.size() + k] = quantile.table[j];
    state.put("means", errors::array_of(quantile.means));
    state.put("widenings", errors::array_of(quantile.widenings));
  }
  state.put("table", std::move(table));
  state.put("step", fitted->model.whole);
  state.put("low", fitted->model.low);
  state.put("high", fitted->model.high);
  return state;
}

}  // namespace robustelm

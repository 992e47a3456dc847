#include "errors/model.hpp"

namespace robustelm::errors {
namespace {

// Sensitivity is that to this share of copies, unless there are more.
constexpr double kTrialCopies = 0.05;
constexpr Index kMostTrialRows = 1024;
constexpr double kMedianOfNormalSizes = 0.6745;

// An irrational turn pairs each row with one far from it, in whatever order they come.
double sensitivity_of(Mixture mixture, const Targets& targets, const Forecasts& forecasts,
                      const Values& sound) {
  const double copies = mixture.weights[kCopied], real = copies * mixture.cleared[kCopied];
  mixture.weights[kCopied] = std::max(copies, real + kTrialCopies);
  if (mixture.expected_share != 0) mixture.cleared[kCopied] = real / mixture.weights[kCopied];
  const Scales scales(mixture);
  const Index rows = size_of(sound), trials = std::min(8 * rows, kMostTrialRows);
  double flagged = 0, all = 1e-300;
  for (Index k = 0; k < trials; ++k) {
    const Index row = k * rows / trials, source = static_cast<Index>(golden_turn(k) * rows);
    all += sound[source];
    flagged +=
        sound[source] * (scales.weigh(mixture.row(forecasts[row], targets.y[source])).doubt > 0.5);
  }
  return flagged / all;
}

}  // namespace

Model Model::of(const Runtime& runtime, Mixture fitted, const Targets& targets,
                const Forecasts& forecasts, double optimism) {
  Model model;
  const Mixture& m = model.mixture = std::move(fitted);
  const Scales scales(m);
  const Index count = size_of(targets.y);
  std::vector<Row> rows(count);
  Values doubts(count), sound(count), misses(count);
  model.first_level = m.levels.front(), model.last_level = m.levels.back();
  double fractions = 0;
  for_each_row(runtime, count, kFlopsToJudge, [&](Index i) {
    rows[i] = m.row(forecasts[i], targets.y[i]);
    doubts[i] =
        !targets.verified.empty() && targets.verified[i] > 0 ? 0 : scales.weigh(rows[i]).doubt;
  });
  for (Index i = 0; i < count; ++i) {
    const double y = targets.y[i], level = m.axis.scaled(forecasts[i].mean);
    sound[i] = doubts[i] < 1 - 1e-3 ? targets.counts[i] * (1 - doubts[i]) : 0;
    misses[i] = std::abs(m.axis.scaled(y) - level);
    fractions += sound[i] * (y != std::round(y));
    model.first_level = std::min(model.first_level, level);
    model.last_level = std::max(model.last_level, level);
  }
  model.whole = m.axis.step > 0 && fractions < 0.02 * sum_of(sound);
  runtime.run(runtime.threads_for(2, 1e3 * count), 2, [&](Index task, int) {
    if (task == 0) return model.calibrate(targets, rows, sound);
    const double median = std::max(quantile_of(misses, sound, order_of(misses), 0.5), 1e-10);
    model.deviation =
        std::min(optimism * m.axis.unit * median / kMedianOfNormalSizes, State::kLargest);
    model.sensitivity = sensitivity_of(m, targets, forecasts, sound);
    model.learn_stories(targets, forecasts, rows, doubts);
  });
  for (Values* table : {&model.mixture.scales, &model.mixture.misses}) {
    for (double& value : *table) value *= optimism;
  }
  return model;
}

}  // namespace robustelm::errors

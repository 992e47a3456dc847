#include "likelihood/error_fit.hpp"
#include "likelihood/student_law.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

Forecast steady(const Array& means) { return {means, Array::Ones(means.size()), {}}; }

// Fitted to means from 1 to 3 with noise of 0.1, of which every fifth target is ten times too
// large.
ErrorFit fit_slips(int power) {
  constexpr Index kRows = 3000;
  Random random(4);
  const Array means = Array::LinSpaced(kRows, 1, 3), ones = Array::Ones(kRows);
  Array y(kRows), beliefs(kRows);
  for (Index i = 0; i < kRows; ++i) {
    beliefs[i] = i % 5 > 0;
    y[i] = (means[i] + 0.1 * random.normal()) * (i % 5 > 0 ? 1 : 10);
  }
  ErrorModel model;
  model.law = student_law(power, 0, 1e-8);
  model.atom_width = 1e-6;
  ErrorFit fit(model, steady(means), y, ones, ones);
  fit.start(beliefs, 4);
  for (int round = 0; round < 4; ++round) fit.revise(4);
  return fit;
}

TEST_CASE("the error model finds the share of a kind, and the noise's quantiles") {
  for (const int power : {1, 2, 4}) {
    const ErrorModel model = fit_slips(power).calibrated(1);
    CHECK(std::abs(model.shares[kTimes10] - 0.2) < 0.01);
    const Matrix ends = model.intervals(Runtime(), steady(Array::Constant(1, 2)), 0.9);
    CHECK(std::abs(ends(0, 0) - (2 - 0.1645)) < 0.02);
    CHECK(std::abs(ends(0, 1) - (2 + 0.1645)) < 0.02);
  }
}

TEST_CASE("a law's density adds up to 1") {
  for (const int power : {1, 2, 4}) {
    const ErrorModel model = fit_slips(power).model();
    const Array y = Array::LinSpaced(4001, 0, 4);
    const Outlook rows = model.outlook(steady(Array::Constant(y.size(), 2)));
    CHECK(std::abs(model.law->density(rows, y).sum() * 0.001 - 1) < 1e-3);
  }
}

TEST_CASE("a sound target plus an amount has their convolution for its density") {
  for (const int power : {1, 2, 4}) {
    const ErrorModel model = fit_slips(power).model();
    const Array y = Array::LinSpaced(601, 0, 6);
    const Outlook rows = model.outlook(steady(Array::Constant(y.size(), 2)));
    const Array sound = model.law->density(rows, y);
    const Array found = model.shifted_density(rows, model.atom_masses(rows), y, {1, 3}, 1);
    for (Index i = 300; i < y.size(); ++i) {
      CHECK(std::abs(found[i] - sound.segment(i - 300, 200).sum() * 0.01 / 2) < 0.025);
    }
  }
}

TEST_CASE("a histogram of whole numbers gives them all of its mass") {
  const Array counts = Array::LinSpaced(900, 0, 30).square().floor();
  for (const bool skewed : {false, true}) {
    const Histogram histogram =
        Histogram::of(counts, Array::Constant(900, 0.5 / 900), {0, 900}, 1, skewed);
    CHECK(std::abs(histogram.at(Array::LinSpaced(5011, -10, 5000)).sum() - 0.5) < 1e-5);
  }
}

TEST_CASE("a correction of shares learns each level's own, and can be undone") {
  // At the lower level the model is right. At the upper, P(share < s) is the root of s.
  constexpr Index kRows = 200000;
  const Array even = Array::LinSpaced(kRows, 0, 1);
  Array levels(2 * kRows), shares(2 * kRows);
  levels << 0 * even, 0 * even + 3;
  shares << even, even.square();
  const Places places(Array::LinSpaced(4, 0, 3), levels);
  const auto correction = ShareCorrection::of(places, shares, shares, Array::Ones(2 * kRows));
  for (const double share : {0.05, 0.5, 0.95}) {
    CHECK(std::abs(correction.apply(places, 0, share) - share) < 0.005);
    CHECK(std::abs(correction.apply(places, kRows, share) - std::sqrt(share)) < 0.005);
    CHECK(std::abs(correction.undo(places, kRows, std::sqrt(share)) - share) < 0.005);
  }
}

TEST_CASE("the law of counts has the mean that it is given") {
  State state;
  state.put("count_unit", 1.0);
  state.put("bias", 1.0);
  state.put("dispersion", 0.3);
  state.put("heavy_share", 0.1);
  ErrorModel model;
  model.law = load_count_law(state);
  model.knots = Array::LinSpaced(2, 0, 1);
  const Array counts = Array::LinSpaced(600, 0, 599);
  const Outlook rows = model.outlook(steady(Array::Constant(counts.size(), 4.5)));
  const Array masses = model.law->density(rows, counts);
  CHECK(std::abs(masses.sum() - 1) < 1e-5);
  CHECK(std::abs((masses * counts).sum() - 4.5) < 1e-4);
  CHECK(std::abs(masses.head(7).sum() - model.law->share_up_to(rows, 0, 6)) < 1e-5);
}

TEST_CASE("a saved error model judges as it did, and a damaged one is refused") {
  const ErrorModel model = fit_slips(2).calibrated(1.1);
  const Array y = Array::LinSpaced(50, -1, 25);
  const Forecast forecast = steady(Array::Constant(50, 2));
  State state = model.state();
  CHECK(ErrorModel::from_state(state).causes(Runtime(), forecast, y) ==
        model.causes(Runtime(), forecast, y));
  state.arrays["knots"].reverseInPlace();
  CHECK_THROWS_AS(ErrorModel::from_state(state), std::invalid_argument);
}

}  // namespace
}  // namespace robustelm

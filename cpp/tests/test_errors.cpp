#include "errors/fit.hpp"
#include "tests/helpers.hpp"

namespace robustelm::errors {
namespace {

// Skewed amounts around known means, with a share of them tenfold or a code.
std::pair<Targets, Forecasts> amounts(Index rows, double wrong_share, bool whole,
                                      std::uint64_t seed) {
  const Matrix normal = normal_matrix(rows, 2, seed);
  Random random(seed);
  Targets targets{{}, Values(rows, 1), {}, Values(rows, 1)};
  Forecasts forecasts;
  for (Index i = 0; i < rows; ++i) {
    const double mean = 10 * std::exp(normal(i, 0) / 2), turn = random.uniform() / wrong_share;
    const double y = turn < 0.5 ? -99 : mean * std::exp(normal(i, 1) / 4) * (turn < 1 ? 10 : 1);
    targets.y.push_back(whole ? std::round(y) : y);
    forecasts.push_back({mean, 1, 0});
  }
  return {targets, forecasts};
}

TEST_CASE("no step of the error model lowers its objective") {
  const Runtime runtime;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const double wrong_share = 0.1 + 0.1 * (seed % 3);
    const auto [targets, forecasts] = amounts(seed < 6 ? 100 : 2000, wrong_share, seed % 2, seed);
    Mixture blank;
    blank.axis = Axis::of(targets.y, targets.counts);
    Fit fit(runtime, blank, targets, forecasts, targets.tame, 0.1);
    const double first = fit.objective();
    for (int step = 0; step < 20; ++step) {
      const double before = fit.objective();
      fit.climb(1);
      CHECK(fit.objective() >= before - 1e-12);
    }
    CHECK(fit.objective() > first + 0.01);
  }
}

TEST_CASE("the better start finds the share of errors") {
  const Runtime runtime;
  for (const double wrong_share : {1e-9, 0.1, 0.4}) {
    const auto [targets, forecasts] = amounts(3000, wrong_share, false, 1);
    Mixture blank;
    blank.axis = Axis::of(targets.y, targets.counts);
    const Fit fit = Fit::best_of_starts(runtime, blank, targets, forecasts);
    CHECK(std::abs(fit.mixture().share() - wrong_share) < 0.04);
  }
}

}  // namespace

}  // namespace robustelm::errors

// Each loss's weight must be its derivative over that of the square, or the solvers won't descend.
#include "kernels/exponential_loss.hpp"
#include "kernels/sweep.hpp"
#include "solvers/losses.hpp"
#include "tests/helpers.hpp"

namespace robustelm {
namespace {

// On both sides of each threshold.
constexpr double kResiduals[] = {0.003, 0.3, 0.99, 1.01, 2.5, 40};

template <class Loss>
void check_weights(Loss) {
  for (const double u : kResiduals) {
    INFO(doctest::String(Loss::kName), " at ", u);
    const auto value = [](double x) { return Loss::value(x); };
    CHECK(Loss::weight(u) == doctest::Approx(derivative(value, u) / (2 * u)).epsilon(1e-6));
  }
  CHECK(Loss::value(0) == 0);
  CHECK(Loss::value(1 - 1e-9) == doctest::Approx(Loss::value(1 + 1e-9)));
}

TEST_CASE("The weights of IRLS's losses match finite differences") {
  std::apply([](auto... loss) { (check_weights(loss), ...); }, Losses{});
}

TEST_CASE("The exponential loss matches its formula, and its weight finite differences") {
  for (const double sigma : {0.2, 1.0, 30.0}) {
    const auto loss = [&](double square) {
      double losses[kSweepRows] = {square}, weights[kSweepRows];
      ExponentialLoss(sigma).evaluate(losses, kSweepRows, weights);
      return std::pair(losses[0], weights[0]);
    };
    const auto value = [&](double r) { return loss(r * r).first; };
    for (const double r : kResiduals) {
      INFO("sigma ", sigma, " at ", r);
      CHECK(value(r) / (sigma * sigma * std::expm1(-r * r / (sigma * sigma))) ==
            doctest::Approx(-1).epsilon(1e-14));
      const double weight = loss(r * r).second;
      CHECK(weight == doctest::Approx(derivative(value, r) / (2 * r)).epsilon(1e-6));
    }
    const double far_weight = loss(kInfinity).second;
    CHECK(far_weight == 0);
    CHECK(value(1e200) == doctest::Approx(sigma * sigma));
  }
}

}  // namespace
}  // namespace robustelm

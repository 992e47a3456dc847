// The losses of IRLS, as functions of u = r / (kTuning s), with s a robust deviation of r.
//
// `value` is u^2 near 0 where the loss is smooth, and `weight` is its derivative over 2u. The
// tuning constants give 95 % efficiency under Gaussian noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <tuple>

namespace robustelm {

struct L1Loss {
  static constexpr const char* kName = "l1";
  static constexpr double kTuning = 1;
  static double value(double u) { return 2 * u; }
  static double weight(double u) { return 1 / std::max(u, 1e-6); }
};

struct HuberLoss {
  static constexpr const char* kName = "huber";
  static constexpr double kTuning = 1.345;
  static double value(double u) { return u < 1 ? u * u : 2 * u - 1; }
  static double weight(double u) { return 1 / std::max(u, 1.0); }
};

struct BisquareLoss {
  static constexpr const char* kName = "bisquare";
  static constexpr double kTuning = 4.685;
  static double value(double u) { return u < 1 ? (1 - (1 - u * u) * weight(u)) / 3 : 1.0 / 3; }
  static double weight(double u) { return u < 1 ? (1 - u * u) * (1 - u * u) : 0; }
};

struct WelschLoss {
  static constexpr const char* kName = "welsch";
  static constexpr double kTuning = 2.985;
  static double value(double u) { return 1 - weight(u); }
  static double weight(double u) { return std::exp(-u * u); }
};

using Losses = std::tuple<L1Loss, HuberLoss, BisquareLoss, WelschLoss>;

// Calls `body` with the loss of that name, so that it is inlined into the body's loops.
template <class Body>
void with_loss(const std::string& name, const Body& body) {
  const auto call_match = [&](auto... loss) {
    return ((name == loss.kName && (body(loss), true)) || ...);
  };
  if (!std::apply(call_match, Losses{})) throw std::invalid_argument("unknown loss: " + name);
}

}  // namespace robustelm

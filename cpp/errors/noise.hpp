// The law of the sound targets' noise on the latent scale.
#pragma once

#include "errors/values.hpp"

namespace robustelm::errors {

// P(noise < r) = logistic(h), where a = r + skew (sqrt(1 + r^2) - 1) and h = a (1 + a^2 / 4)^tail.
// Each side has its own tail: 0 is logistic, more is lighter, and less is heavier.
struct Noise {
  double skew = 0, tails[2] = {0, 0};

  // h and its parts. Those of a nearby r give a short cut.
  struct Logit {
    double r = 0, length = 1, a = 0, base = 1, log = 0, exponent = 0, power = 1;
    double value() const { return a * power; }
  };
  Logit logit(double r, const Logit& near) const {
    const double length = std::sqrt(1 + r * r), a = r + skew * (length - 1), base = 1 + a * a / 4;
    const double log =
        base > near.base / 2 ? near.log + growth((base - near.base) / near.base) : std::log(base);
    const double exponent = tails[a > 0] * log, change = exponent - near.exponent;
    return {r,
            length,
            a,
            base,
            log,
            exponent,
            change > -1 ? near.power * (1 + grown(change)) : std::exp(exponent)};
  }
  Logit logit(double r) const {
    const double length = std::sqrt(1 + r * r), a = r + skew * (length - 1), base = 1 + a * a / 4;
    const double log = std::log(base), exponent = tails[a > 0] * log;
    return {r, length, a, base, log, exponent, std::exp(exponent)};
  }

  // The r whose logit is h.
  double inverse(double h) const {
    // Newton's steps on log |a|, in which log |h| is convex or concave.
    const double tail = tails[h > 0], wanted = std::log(std::abs(h) + 1e-300);
    double log = wanted;
    for (int step = 0; step < 8; ++step) {
      const double quarter = std::exp(2 * log) / 4;
      log -= (log + tail * std::log1p(quarter) - wanted) / (1 + 2 * tail * quarter / (1 + quarter));
    }
    const double b = std::copysign(std::exp(log), h) + skew;
    return (b - skew * std::sqrt(b * b + 1 - skew * skew)) / (1 - skew * skew);
  }
};

// The probability of the noise between two ends, and if wanted the derivatives of its logarithm.
struct Interval {
  double mass;
  double by_low, by_high, by_log_scale, by_skew, by_tails[2];

  template <bool kDerivatives>
  static Interval of(const Noise& noise, double from, double to) {
    const Noise::Logit low = noise.logit(from), high = noise.logit(to, low);
    // This product loses no digits in either tail.
    const double gap = -grown(low.value() - high.value()), apart = std::max(gap, 1e-15);
    const double odds = std::exp(std::min(-high.value(), 700.0)), before = 1 / (1 + odds);
    const double beyond = apart < 0.5 ? odds / (odds + 1 - apart) : logistic(-low.value());
    Interval cell{beyond * before * std::max(gap, 0.0), 0, 0, 0, 0, {0, 0}};
    if (!kDerivatives) return cell;
    const auto add_end = [&](const Noise::Logit& end, double by_h) {
      const double by_a =
          by_h * (end.power + noise.tails[end.a > 0] * end.value() * end.a / (2 * end.base));
      const double by_r = by_a * (1 + noise.skew * end.r / end.length);
      cell.by_log_scale -= by_r * end.r;
      cell.by_skew += by_a * (end.length - 1);
      cell.by_tails[end.a > 0] += by_h * end.value() * end.log;
      return by_r;
    };
    cell.by_low = add_end(low, beyond - 1 / apart);
    cell.by_high = add_end(high, 1 / apart - before);
    return cell;
  }
};

}  // namespace robustelm::errors

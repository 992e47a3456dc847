// How sound targets are spread around their predicted mean. Targets here are of about size 1.
#pragma once

#include <memory>
#include <vector>

#include "likelihood/knots.hpp"

namespace robustelm {

// The signed root of degree 1, 2 or 4, and its inverse.
inline Array root_of(const Array& values, int power) {
  if (power == 1) return values;
  const Array root = power == 2 ? Array(values.abs().sqrt()) : Array(values.abs().sqrt().sqrt());
  return (values < 0).select(-root, root);
}
inline double power_of(double root, int power) {
  return power == 1 ? root : root * std::abs(root) * (power == 2 ? 1 : root * root);
}

// Nearly the normal law's distribution function, but 0 and 1 beyond three deviations.
inline Array rough_normal_shares(const Array& scores) {
  const Array x = (scores / 3).max(-1.0).min(1.0), squares = x.square();
  return 0.5 + x * (35 + squares * (-35 + squares * (21 - 5 * squares))) / 32;
}

// What is expected of some rows.
struct Outlook {
  Array mean, widening, exposure;
  Array level;  // the root of the mean
  Places places;
  // A law's own description of each row, on the scale of its root.
  Array centre, below, above;
};

class Law;
using LawPointer = std::shared_ptr<const Law>;

// Immutable: learning returns another law.
class Law {
 public:
  virtual ~Law() = default;

  // The root of the targets on which the noise is described.
  virtual int power() const = 0;
  // Whether its densities are probabilities of whole numbers. Such a law has no atoms beside it.
  virtual bool is_discrete() const { return false; }

  // Fills in the centre and the two spreads.
  virtual void describe(Outlook& rows) const = 0;
  virtual Array density(const Outlook& rows, const Array& y) const = 0;

  // Each row's P(Y < y), roughly: good enough to smooth the edge of an error's range.
  virtual Array rough_shares_below(const Outlook& rows, const Array& y) const = 0;

  // One row's P(Y < y), P(Y <= y), and least value at which the second reaches `share`.
  virtual double share_below(const Outlook& rows, Index row, double y) const = 0;
  virtual double share_up_to(const Outlook& rows, Index row, double y) const {
    return share_below(rows, row, y);
  }
  virtual double quantile(const Outlook& rows, Index row, double share) const = 0;

  // A first guess, for rows that aren't described yet, and one step toward the most likely law.
  virtual LawPointer started(const Outlook& rows, const Array& y, const Array& weights) const = 0;
  virtual LawPointer stepped(const Outlook& rows, const Array& y, const Array& weights) const = 0;
  // Laws with other tails, for the caller to try.
  virtual std::vector<LawPointer> neighbours() const = 0;
  // The last touch: for new rows, whose errors are `optimism` times those of these.
  virtual LawPointer calibrated(const Outlook& rows, const Array& y, const Array& weights,
                                double optimism) const = 0;

  virtual void save(State& state) const = 0;
};

}  // namespace robustelm

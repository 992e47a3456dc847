// L-BFGS whose first guess at the Hessian is the ridge system, so that its first step is DCA's.
#pragma once

#include <deque>
#include <functional>

#include "runtime/types.hpp"

namespace robustelm {

// A point, the direction of steepest descent there, and the ridge system's solution for it.
struct Slope {
  Matrix coef, descent, step;
};

// A Hessian's inverse times a descent.
using NewtonStep = std::function<Matrix(const Matrix&)>;

class QuasiNewton {
 public:
  bool empty() const { return pairs_.empty(); }
  void forget() { pairs_.clear(); }

  // Learns from a move. Where the objective curves downwards there is nothing to keep.
  void learn(const Slope& from, const Slope& to) {
    Pair pair{to.coef - from.coef, from.descent - to.descent, from.step - to.step, 0};
    pair.curvature = dot(pair.move, pair.turn);
    if (!(pair.curvature > 0 && dot(pair.turn, pair.solved_turn) > 0)) return forget();
    if (pairs_.size() == kMemory) pairs_.pop_back();
    pairs_.push_front(std::move(pair));
  }

  // The two-loop recursion. The system is linear, so its solutions for the turns spare a new solve.
  // `newton`, unless empty, takes the system's place.
  Matrix direction(const Slope& at, const NewtonStep& newton = {}) const {
    Matrix descent = at.descent, result = at.step;
    double shares[kMemory];
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const Pair& pair = pairs_[i];
      shares[i] = dot(pair.move, descent) / pair.curvature;
      descent -= shares[i] * pair.turn;
      result -= shares[i] * pair.solved_turn;
    }
    if (newton) {
      result = newton(descent);
    } else {
      const Pair& latest = pairs_.front();
      result *= latest.curvature / dot(latest.turn, latest.solved_turn);
    }
    for (std::size_t i = pairs_.size(); i-- > 0;) {
      const Pair& pair = pairs_[i];
      result += (shares[i] - dot(pair.turn, result) / pair.curvature) * pair.move;
    }
    return result;
  }

 private:
  static constexpr std::size_t kMemory = 10;

  struct Pair {
    Matrix move, turn, solved_turn;
    double curvature;
  };

  static double dot(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).sum(); }

  std::deque<Pair> pairs_;  // the latest first
};

}  // namespace robustelm

// Makes an error model's intervals agree with the rows, where their noise doesn't follow its law.
#pragma once

#include "likelihood/knots.hpp"

namespace robustelm {

// From the share of the sound targets that a model puts below some value, to the share that is
// there. It depends on the predicted level.
class ShareCorrection {
 public:
  ShareCorrection() = default;  // changes nothing

  // The model puts the share `below` under each row's target, and `up_to` under or at it.
  static ShareCorrection of(const Places& places, const Array& below, const Array& up_to,
                            const Array& weights);

  static ShareCorrection from_state(const State& state, Index knots);
  void save(State& state) const;

  // At the level of one of the rows.
  double apply(const Places& places, Index row, double share) const;
  double undo(const Places& places, Index row, double share) const;

 private:
  Eigen::ArrayXXd shares_;  // points x knots
};

}  // namespace robustelm

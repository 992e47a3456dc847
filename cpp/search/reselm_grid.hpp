// Many settings of RESELM on one problem. In the eigenbasis of the Gram matrix every ridge system
// is diagonal, so a step of all the settings is two matrix products.
#pragma once

#include "solvers/method.hpp"

namespace robustelm {

// One setting of a grid, with every "auto" resolved.
struct Candidate {
  Method method;
  Start start;
};

// Takes a candidate's place in its list, its coefficients, and whether they converged.
using Finish = Callback<void(Index place, Matrix coef, bool converged)>;

class ReselmGrid {
 public:
  // The decomposition is serial and can't be interrupted; beyond this it takes over a second.
  static constexpr Index kMostFeatures = 1024;

  // `problem` must outlive the grid.
  explicit ReselmGrid(const Problem& problem);

  // False if the ridge is so small that it is lost in the rounding of the eigenvalues.
  bool can_solve(const Method& method) const;

  // Solves the candidates at the given places.
  void solve(const std::vector<Candidate>& candidates, const std::vector<Index>& places,
             Finish finish) const;

 private:
  struct Lane;

  Matrix start_of(const Candidate& candidate) const;
  Matrix divide(const Matrix& gradient, double ridge) const;
  void step(Lane* lanes, Index count) const;

  const Problem& problem_;
  Centre centre_;
  Matrix vectors_;      // features x rank
  Vector values_;       // of the centred Gram matrix
  Matrix rotated_;      // [(H - mean) vectors, 1], padded with zeros to whole tiles
  Matrix right_sides_;  // y' W rotated
};

}  // namespace robustelm

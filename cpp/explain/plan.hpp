// The coalitions whose worths estimate the Shapley values, and how much each counts for whom.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/types.hpp"

namespace robustelm {

// The rows that a prediction is compared with.
struct Background {
  Matrix rows;
  Vector weights;             // they sum to 1
  std::vector<Index> herded;  // some of the rows; the first few, however many, resemble all
};

// The share of all orders in which a player joins just after a given set of `size` others.
double share_of_orders(Index players, Index size);

// A tour starts at a background row, and at each step one player joins or leaves. It either visits
// every coalition, or lets the players join in a random order and then leave in the same. That
// sees each order beside its reverse, and so is exact for effects of one or two players.
class Plan {
 public:
  struct Tour {
    Index start;  // a row of the background
    double weight;
  };

  // About `steps` steps in all. It is exact if those are enough.
  Plan(const Background& background, Index players, double steps);

  const std::vector<Tour>& tours() const { return tours_; }
  Index length() const { return every_coalition_ ? Index{1} << players_ : 2 * players_; }

  // Who joins or leaves after a step that isn't the last.
  Index mover(Index tour, Index step) const;

  // Adds what the worth at one step says to `values`, which is players x the worth's size.
  void credit(Index tour, Index step, const double* worth, Matrix& values) const;

 private:
  Index players_;
  bool every_coalition_;
  std::vector<Tour> tours_;
  std::vector<std::int32_t> orders_;  // tours x players
  std::vector<double> shares_;        // by the size of a coalition
};

}  // namespace robustelm

// Auto's search for a hidden layer.
#pragma once

#include "objective/objective.hpp"

namespace robustelm {

struct SearchOptions {
  Index first_width, widest;
  Index plain_width;            // of a random layer that the search must beat, or 0
  int rounds;                   // more always help on many rows; on few they fit the noise
  double candidates_per_place;  // 1 draws nodes without choosing among them
  int steps_per_round, last_steps;
  double node_variance;  // of the prior, at the start of each round
  // New rows' errors exceed the left-out ones by this times freedom / rows.
  double optimism;
};

struct Search {
  Network network;
  std::unique_ptr<RobustRidge> ridge;
  double optimism = 1;  // the factor by which choosing has made left-out residuals too small
};

// Gives `network`, which has its scaling, all that the request leaves open, and fits it to the
// sample.
//
// One layer is searched in rounds. Each keeps the more useful half of the nodes, draws candidates
// along the fit's gradients, and fills the layer with the best of them. No node is trained.
Search choose_layers(const TrainingRows& rows, const FitOptions& request, Objective& objective,
                     Network network, const SearchOptions& options, Random& random);

}  // namespace robustelm

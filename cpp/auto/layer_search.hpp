// Auto's search for a hidden layer.
#pragma once

#include "auto/options.hpp"
#include "auto/pilot.hpp"

namespace robustelm {

struct Search {
  Network network;
  MixtureFit mixture;
  double optimism = 1;  // the factor by which choosing has made leave-one-out residuals too small
};

// Gives `network`, which has its scaling, all that `hidden` leaves open, and fits it.
//
// One layer is searched in rounds. Each keeps the more useful half of the nodes, draws candidates
// along the fit's gradients, and fills the layer with the best of them. No node is trained.
Search choose_layers(Pilot& pilot, Network network, Hidden hidden, const AutoOptions& options,
                     Random& random);

// The fit to a network that is given whole.
Search keep_network(Pilot& pilot, Network network);

}  // namespace robustelm

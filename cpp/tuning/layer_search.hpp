// Auto's search for a hidden layer.
#pragma once

#include "tuning/pilot.hpp"

namespace robustelm {

struct Search {
  Network network;
  MixtureFit mixture;
  double optimism = 1;  // the factor by which choosing has made leave-one-out residuals too small
};

// Gives `network`, which has all but its layers, one layer of `width` nodes. Each round keeps the
// more useful half of the nodes, draws candidates along the fit's gradients, and fills the layer
// with the best of them. No node is trained.
Search search_layer(Pilot& pilot, Network network, Index width, double gain, Random& random);

// The width for a table of `rows` rows, of which `sample` is searched.
Index automatic_width(Index rows, const Sample& sample);

}  // namespace robustelm

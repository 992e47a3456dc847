// Auto's search for a hidden layer.
#pragma once

#include "auto/pilot.hpp"

namespace robustelm {

struct Search {
  Network network;
  MixtureFit mixture;
  double optimism = 1;  // the factor by which choosing has made leave-one-out residuals too small
};

// Gives `network`, which has all but its layers, one layer, of `width` nodes if that is given. Each
// round keeps the more useful half of the nodes, draws candidates along the fit's gradients, and
// fills the layer with the best of them. No node is trained.
Search search_layer(Pilot& pilot, Network network, std::optional<Index> width, double gain,
                    Random& random);

// The widest layer that the sample can fill, and that is quick to search.
Index automatic_width(const Sample& sample);

}  // namespace robustelm

#include "features/network.hpp"

namespace robustelm {
namespace {

// The deviation of a node's weighted sum of standardised inputs: a sigmoid bends, but isn't flat.
constexpr double kDefaultGain = 1;

}  // namespace

Layer draw_layer(Random& random, Index inputs, Index nodes, std::optional<Init> init,
                 double scale) {
  if (!init) scale *= kDefaultGain / std::sqrt(static_cast<double>(inputs));
  const bool uniform = init == Init::uniform;
  Layer layer{Matrix(inputs, nodes), Vector(nodes)};
  // Node by node, so that a wider layer from the same seed extends a narrower one.
  for (Index node = 0; node < nodes; ++node) {
    for (Index input = 0; input < inputs; ++input) {
      layer.weights(input, node) = scale * (uniform ? 2 * random.uniform() - 1 : random.normal());
    }
    layer.bias[node] = uniform ? random.uniform() : random.normal();
  }
  return layer;
}

std::vector<Layer> draw_layers(Random& random, Index inputs, const std::vector<Index>& widths,
                               std::optional<Init> init, double scale) {
  std::vector<Layer> layers;
  for (const Index width : widths) {
    layers.push_back(draw_layer(random, std::exchange(inputs, width), width, init, scale));
  }
  return layers;
}

Network draw_network(const Runtime& runtime, const Hidden& hidden, const Inputs& inputs,
                     const Vector& weights, Random& random) {
  Network network;
  network.scaling =
      learn_scaling(runtime, hidden.scaling.value_or(ScalingKind::standard), inputs, weights);
  network.activation = hidden.activation.value_or(Activation::sigmoid);
  network.direct = hidden.direct.value_or(false);
  network.layers = draw_layers(random, inputs.columns,
                               hidden.widths.empty() ? std::vector{kDefaultWidth} : hidden.widths,
                               hidden.init, hidden.scale.value_or(1));
  return network;
}

}  // namespace robustelm

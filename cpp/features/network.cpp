#include "features/network.hpp"

namespace robustelm {
namespace {

// The deviation of a node's weighted sum of standardised inputs: a sigmoid bends, but isn't flat.
constexpr double kDefaultGain = 1;

}  // namespace

Layer draw_layer(Random& random, Index inputs, Index nodes, std::optional<Init> init,
                 double scale) {
  if (!init) scale *= kDefaultGain / std::sqrt(static_cast<double>(inputs));
  Layer layer{Matrix(inputs, nodes), Vector(nodes)};
  advise_huge_pages(layer.weights.data(), layer.weights.size() * sizeof(double));
  // Node by node, each one's weights and then its bias, so that a wider layer from the same seed
  // extends a narrower one. A group of nodes fills whole cache lines of the weights.
  const Blocks groups{nodes, 8};
  for (Index group = 0; group < groups.count(); ++group) {
    Matrix drawn(groups.length(group), inputs + 1);
    if (init == Init::uniform) {
      std::generate_n(drawn.data(), drawn.size(), [&] { return random.uniform(); });
      drawn.leftCols(inputs) = 2 * drawn.leftCols(inputs).array() - 1;
    } else {
      random.fill_normal(drawn.data(), drawn.size());
    }
    layer.weights.middleCols(groups.begin(group), drawn.rows()) =
        scale * drawn.leftCols(inputs).transpose();
    layer.bias.segment(groups.begin(group), drawn.rows()) = drawn.col(inputs);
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

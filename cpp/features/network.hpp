// The map from inputs to features, as plain data, and how it is drawn.
#pragma once

#include <optional>
#include <vector>

#include "data/scaling.hpp"
#include "kernels/activation.hpp"
#include "runtime/random.hpp"

namespace robustelm {

struct Layer {
  Matrix weights;  // inputs x nodes
  Vector bias;
};

// The features are two blocks: the last layer's outputs, then the scaled inputs if `direct`.
struct Network {
  Scaling scaling;
  std::vector<Layer> layers;
  Activation activation = Activation::sigmoid;
  bool direct = false;

  // The inputs themselves as features.
  static Network identity(Index columns) { return {Scaling::identity(columns), {}, {}, true}; }

  Index inputs() const { return scaling.offset.size(); }
  Index nodes() const { return layers.empty() ? 0 : layers.back().bias.size(); }
  Index features() const { return nodes() + (direct ? inputs() : 0); }
};

enum class Init {
  uniform,  // weights U(-1, 1), biases U(0, 1)
  normal    // both N(0, 1)
};

// What the caller fixed about the network. An empty field is "auto".
struct Hidden {
  std::vector<Index> widths;
  std::optional<Activation> activation;
  std::optional<Init> init;
  std::optional<double> scale;
  std::optional<ScalingKind> scaling;
  std::optional<bool> direct;
  std::optional<Index> cells;  // blocks in the cell layer
};

inline constexpr Index kDefaultWidth = 200;

// Without `init`: normal, with the weights shrunk by the number of inputs.
Layer draw_layer(Random& random, Index inputs, Index nodes, std::optional<Init> init, double scale);

std::vector<Layer> draw_layers(Random& random, Index inputs, const std::vector<Index>& widths,
                               std::optional<Init> init, double scale);

// The network of every method but Auto.
Network draw_network(const Runtime& runtime, const Hidden& hidden, const Inputs& inputs,
                     const Vector& weights, Random& random);

}  // namespace robustelm

// Draws hidden nodes, steered toward the directions in which the fitted function changes.
#pragma once

#include "data/sample.hpp"
#include "features/network.hpp"

namespace robustelm {

enum NodeKind : Index {
  kOneInput,
  kTwoInputs,
  kThreeInputs,
  kMixedGradients,  // a random sum of the gradients at many rows
  kOneGradient,     // mostly the gradient at one row
  kNodeKinds
};

struct Nodes {
  Layer layer;
  std::vector<Index> kinds;

  Index size() const { return layer.bias.size(); }
  Nodes take(const std::vector<Index>& nodes) const;
  Nodes joined(const Nodes& other) const;
};

class NodeSampler {
 public:
  // `gain` is a factor on every node's weights.
  NodeSampler(const Sample& sample, const Scaling& scaling, double gain, Random& random);

  // Kinds are drawn in proportion to `shares`. Each node bends near a row, drawn by its weight.
  Nodes draw(const Runtime& runtime, Index count, const Vector& shares, const Vector& row_weights);

  // Takes the gradients of a network of one layer, with these coefficients.
  void steer(const Runtime& runtime, const Network& network, const Matrix& coef,
             const Vector& row_weights);

  // Adds to the importance of any input that the residuals depend on. The gradients can't show one
  // that the network has missed so far.
  void screen(const Matrix& residuals, const Vector& row_weights);

  // The likely square of each scaled input's linear coefficient, up to a factor.
  Vector slope_variances() const { return importance_.cwiseQuotient(spreads_.cwiseAbs2()); }

 private:
  Matrix draw_directions(const Runtime& runtime, const std::vector<Index>& kinds);

  Random& random_;
  double gain_;
  Vector spreads_, centre_;  // of the scaled inputs
  Matrix standard_;          // the sample's scaled inputs, less the centre, over the spreads
  Matrix gradients_;         // by the standard inputs, at some rows; their squares add up to 1
  Vector importance_;        // each input's part of those squares
  Vector activity_;          // below 1 for a rare category, which few rows could teach a node about
};

}  // namespace robustelm

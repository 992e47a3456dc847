// Auto's first look at its outputs: which link best predicts the rows left out.
#pragma once

#include "features/link.hpp"
#include "objective/training_rows.hpp"

namespace robustelm {

struct Survey {
  Link link;
  double noise;  // the size of the errors in the score
};

// `bare` with a small layer of random nodes, which is enough to tell the links apart.
Network survey_network(Network bare, Index width, Random& random);

// For each output, from that many rows of the sample.
std::vector<Survey> survey_outputs(const TrainingRows& rows, const FitOptions& request,
                                   const Network& network, Index count, Random& random);

}  // namespace robustelm

// Auto's first look at its outputs: which family, link and law best predict the rows left out.
#pragma once

#include "objective/output.hpp"
#include "objective/training_rows.hpp"

namespace robustelm {

struct SurveyOptions {
  std::optional<Index> family;
  bool intercept;
  Index rows;
};

// `bare` with a small layer of random nodes, which is enough to tell the families apart.
Network survey_network(Network bare, Index width, Random& random);

std::vector<Output> survey_outputs(const TrainingRows& rows, const Network& network,
                                   const SurveyOptions& options, Random& random);

}  // namespace robustelm

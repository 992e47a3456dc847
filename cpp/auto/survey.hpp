// Auto's first look at its outputs: which family, link and law best predict the rows left out.
#pragma once

#include "auto/options.hpp"
#include "auto/output.hpp"
#include "auto/training_rows.hpp"

namespace robustelm {

struct SurveyOptions {
  std::optional<Index> family;
  bool intercept;
  Index rows;
};

// `bare` with a small layer of random nodes, which is enough to tell the families apart.
Network survey_network(Network bare, const AutoOptions& options, Random& random);

std::vector<Output> survey_outputs(const TrainingRows& rows, const Network& network,
                                   const SurveyOptions& options, Random& random);

// A floor or a cap that sound targets rest on bounds the predictions, as 0 does those of amounts.
// Unless their family was given, real targets that seem to start from 0 become positive.
void bound_link(Output& output, const std::vector<Index>& rows);

}  // namespace robustelm

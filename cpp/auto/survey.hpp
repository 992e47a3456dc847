// Auto's first look at an output: which family, link and law predict rows left out the best.
#pragma once

#include "auto/output.hpp"
#include "auto/pilot.hpp"
#include "likelihood/ties.hpp"

namespace robustelm {

struct SurveyOptions {
  std::optional<Index> family;
  bool intercept;
  Precision precision;
};

// `sample` has this one output, and `ties` are those of all its rows. The fits use `network`.
OutputPlan survey_output(const Runtime& runtime, Sample sample, const Ties& ties,
                         const Network& network, const SurveyOptions& options);

// A floor or a cap that sound targets rest on bounds the predictions, as 0 does those of amounts.
// Unless the family is `given`, real targets that come close to 0 and stop there become positive.
void bound_link(Output& output, const std::vector<Index>& rows, bool given);

}  // namespace robustelm

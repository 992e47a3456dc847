// Classification that learns how its labels go wrong.
//
//   probability of each true class = softmax(smooth layer + cells)
#pragma once

#include "auto/request.hpp"

namespace robustelm {

struct Classification {
  Fit fit;               // of the logits; for two classes, of the second's log-odds
  Matrix confusion;      // true class x label
  Matrix probabilities;  // rows x classes, each by a fit that hasn't seen the row
};

// `data.targets` is one column of codes, from 0 to classes - 1.
Classification classify(const Runtime& runtime, const Data& data, Index classes,
                        const FitOptions& options);

}  // namespace robustelm

// What every automatic choice starts from: a sample of the rows, with its targets framed.
#pragma once

#include "data/sample.hpp"
#include "features/network.hpp"
#include "pilot/mixture_fit.hpp"

namespace robustelm {

class Pilot {
 public:
  Pilot(const Runtime& runtime, Sample rows, bool intercept, Precision precision);
  Pilot(const Pilot&) = delete;  // its mixtures refer to it

  // Groups of targets far from the bulk are taken as wild, unless these features predict which
  // rows have them. Call this before making a mixture.
  void admit_predictable_targets(const Network& network);

  Design design(const Network& network) const {
    return Design(runtime, network, sample.view(), precision);
  }
  MixtureFit mixture(SimpleErrors noise = {}) const {
    return MixtureFit(targets, sample.weights, frame.intercept, precision, std::move(noise));
  }

  const Runtime& runtime;
  const Sample sample;
  const Precision precision;
  TargetFrame frame;
  FramedTargets targets;
  Vector suspects;  // 1 for a row that is known to be wrong; may be empty
};

}  // namespace robustelm

// Times the steps of a self-tuning fit, and tells the caller how far it is.
#pragma once

#include "auto/request.hpp"

namespace robustelm {

class Steps {
 public:
  Steps(const Runtime& runtime, const FitOptions& request, Trace& trace)
      : runtime_(runtime), request_(request), trace_(trace) {}

  // Throws if the caller has interrupted the fit.
  void report(double share) const {
    runtime_.poll();
    if (request_.progress) request_.progress(share);
  }

  void finish(const char* step, double share) const {
    trace_.mark(step);
    report(share);
  }

 private:
  const Runtime& runtime_;
  const FitOptions& request_;
  Trace& trace_;
};

}  // namespace robustelm

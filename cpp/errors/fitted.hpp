// A Model as the errors of an output.
#pragma once

#include "errors/model.hpp"

namespace robustelm::errors {

ErrorsPointer errors_of(Model model);

// A new fit to other rows, which starts from what `judge` makes of them. `blank` has what the
// caller says, and `low` and `high` bound the quantiles.
Model relearn(const ErrorModel& judge, Mixture blank, const Forecasts& forecasts, const Vector& y,
              const Vector& weights);

// In format2.cpp.
ErrorsPointer load_format2(const State& state);

}  // namespace robustelm::errors

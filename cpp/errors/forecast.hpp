#pragma once

#include <vector>

namespace robustelm {

// What a fit that hasn't seen a row expects of it.
struct Forecast {
  double mean;          // in the units of y
  double widening = 1;  // a factor on the noise, from the inputs and the leverage
  double exposure = 0;  // of a rate; 0 for the usual one
};

using Forecasts = std::vector<Forecast>;

}  // namespace robustelm

// One whole fit: from the caller's arrays to a network and its coefficients.
#pragma once

#include "auto/request.hpp"

namespace robustelm {

Fit fit(const Runtime& runtime, const Data& data, const FitOptions& options);

}  // namespace robustelm

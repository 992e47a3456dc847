// Auto: the fit that chooses its family, its layers, its ridge, and which rows to believe.
#pragma once

#include "auto/request.hpp"

namespace robustelm {

Fit fit_automatically(const Runtime& runtime, const Data& data, const FitOptions& options);

}  // namespace robustelm

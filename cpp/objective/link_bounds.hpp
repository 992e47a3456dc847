// The least and the greatest value that an output's predictions may have.
#pragma once

#include "objective/output.hpp"

namespace robustelm {

// A floor or a cap that sound targets rest on bounds the predictions, as 0 does those of amounts.
// Unless their family was given, real targets that seem to start from 0 become positive.
void bound_link(Output& output, const std::vector<Index>& rows);

}  // namespace robustelm

#include "likelihood/family.hpp"

#include <sstream>

namespace robustelm {

void refuse_targets(const Eigen::Array<bool, Eigen::Dynamic, 1>& unfit, const Array& y,
                    const std::string& problem) {
  const Index row = std::find(unfit.begin(), unfit.end(), true) - unfit.begin();
  std::ostringstream message;
  message << problem << ", such as " << y[row] << " at row " << row << "; use family='auto'";
  throw std::invalid_argument(message.str());
}

}  // namespace robustelm

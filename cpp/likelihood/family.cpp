#include "likelihood/family.hpp"

#include <sstream>

namespace robustelm {

void refuse_if_most(const Eigen::Array<bool, Eigen::Dynamic, 1>& unfit, Index among, const Array& y,
                    const std::string& problem) {
  if (2 * unfit.count() <= among) return;
  const Index row = std::find(unfit.begin(), unfit.end(), true) - unfit.begin();
  std::ostringstream message;
  message << problem << ", such as " << y[row] << " at row " << row << "; use family='auto'";
  throw std::invalid_argument(message.str());
}

}  // namespace robustelm

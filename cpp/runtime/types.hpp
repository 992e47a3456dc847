// The Eigen types that the core shares above the kernels.
#pragma once

#include <Eigen/Core>

#include "runtime/scalars.hpp"

namespace robustelm {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::VectorXd;

}  // namespace robustelm

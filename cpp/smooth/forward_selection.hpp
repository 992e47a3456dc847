// Greedy choice of features (orthogonal least squares: Chen, Cowan and Grant, 1991).
#pragma once

#include "linalg/problem.hpp"

namespace robustelm {

// Of the design's first `candidates` columns, picks `count` one at a time: each is the one that
// lowers the ridge objective most, given those before it and all the columns after the candidates.
// Once the best gains less than `least_gain`, the rest are taken as they come.
std::vector<Index> select_forward(const Problem& problem, const Vector& weights,
                                  const Vector& penalties, Index candidates, Index count,
                                  double least_gain = 0);

}  // namespace robustelm

// The rows that Auto and the classifier end their fits on, and the sample that they search on.
#pragma once

#include "auto/cell_fit.hpp"
#include "auto/request.hpp"

namespace robustelm {

// With more inputs, direct links cost far more than the layer does, and make a sparse X dense.
inline constexpr Index kMostDirectInputs = 1024, kMostSparseDirectInputs = 256;
inline constexpr Index kMostBinnedColumns = 256;

// If the sample has all the caller's rows, these are its rows: sorted, and with copies merged.
// Otherwise they are the caller's own.
class TrainingRows {
 public:
  // `data` and `options` must outlive it.
  TrainingRows(const Runtime& runtime, const Data& data, const FitOptions& options,
               Index sample_rows, Random& random);
  TrainingRows(const TrainingRows&) = delete;  // `inputs` may refer to `sample`

  Index count() const { return inputs.rows; }

  // A network with no layer yet: the scaling and the direct links that `hidden` asks for or suit.
  // The smooth layer leaves the last of a long tail to the cells, if there are any.
  Network bare_network(bool has_cells = true) const;

  // For a cell layer. Of very many columns it takes those on which the network's nodes lean most.
  BinnedTable binned(const Network& network, const Matrix& coef, Random& random) const;
  std::vector<CodedColumn> coded_columns() const;

  // The features of some rows, which ascend.
  Design design(const Network& network, const std::vector<Index>& rows, Precision precision) const;

  // From a row of `values` for each of these rows, one for each of the caller's.
  Matrix for_caller(Matrix values) const;

  const Runtime& runtime;
  const Sample sample;
  const Inputs inputs;
  const Eigen::Ref<const Matrix> targets;
  const Vector weights;        // of mean about 1
  std::vector<Index> sampled;  // the place here of each of the sample's rows
  std::vector<Index> firsts;   // each row's first copy; empty if none is to be told apart
  Folds folds;

 private:
  const Data& data_;
  const FitOptions& options_;
};

}  // namespace robustelm

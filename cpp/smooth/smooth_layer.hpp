// Auto's smooth layer: searched on the sample, and then fitted to many rows.
#pragma once

#include "smooth/layer_search.hpp"

namespace robustelm {

// With more inputs, direct links cost far more than the layer does, and make a sparse X dense.
inline constexpr Index kMostDirectInputs = 1024, kMostSparseDirectInputs = 256;

struct SmoothOptions {
  SearchOptions search;
  Index rows;  // that the last fit sees
  int steps;
  bool cells_follow;
};

// Each step keeps the objective's scores and error model up to date. The results are in the units
// of the scores.
class SmoothLayer {
 public:
  // All references must outlive the object. `data` are the caller's rows.
  SmoothLayer(const Data& data, const TrainingRows& rows, const FitOptions& request,
              const SmoothOptions& options, Objective& objective, Random& random);

  void survey() { objective_.survey(network, strays_); }
  void search();
  void fit(Callback<void()> after_step);

  Network network;
  Matrix coef;
  Matrix guides;        // its scores, as rows x outputs
  Matrix fold_changes;  // what leaving out each fold would add to them; may be empty
  Vector weights;       // each row's factor on its own weight
  Vector penalties;     // for the caller's weights times those
  LazyPosterior posterior;
  double optimism = 1;  // new rows' errors over those of the rows left out

 private:
  Index outputs() const { return objective_.scores.rows(); }
  Matrix apply(const Matrix& coefficients) const;
  void hand_over(const Matrix& others, const std::vector<Index>& fitted, const Matrix& left_out,
                 const EvidenceFit& last);
  bool is_biased(const std::vector<WorkingRows>& working) const;

  const TrainingRows& rows_;
  const FitOptions& request_;
  const SmoothOptions& options_;
  Objective& objective_;
  Random& random_;
  Precision precision_;
  Prior prior_;
  Vector strays_;  // 1 for each sampled row whose inputs are no guide
};

}  // namespace robustelm

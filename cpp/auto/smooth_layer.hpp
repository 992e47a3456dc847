// Auto's smooth layer: searched on the sample, and then fitted to the mean of the sound targets.
#pragma once

#include "auto/layer_search.hpp"
#include "auto/survey.hpp"

namespace robustelm {

// Both steps keep the outputs' scores, error models and beliefs up to date. Its results are in the
// units of the scores.
class SmoothLayer {
 public:
  // `bare` is the network without layers. All references must outlive the object.
  SmoothLayer(const TrainingRows& rows, const FitOptions& request, const AutoOptions& options,
              Network bare, std::vector<Output>& outputs, Random& random);

  // `surveyed` is the network that the outputs' plans were made on.
  void search(const Network& surveyed);

  // The error models learn from the rows `judged`.
  void fit(const std::vector<Index>& judged, Callback<void()> after_step);

  Network network;
  Matrix coef;
  Matrix guides;        // its scores, as rows x outputs
  Matrix fold_changes;  // what leaving out each fold would add to them; empty without cells
  Vector scales;        // the usual size of each output's scores
  Vector trust;         // each row's factor on its weight
  Vector penalties;     // for the caller's weights times `trust`
  LazyPosterior posterior;
  double optimism = 1;  // new rows' errors over those of the rows left out

 private:
  Index outputs() const { return static_cast<Index>(outputs_.size()); }
  void adopt(const Pilot& pilot, const MixtureFit& mixture, const Vector& units,
             const Network& surveyed);
  Array surveyed_beliefs(const Output& output, const Network& surveyed) const;
  bool is_biased() const;
  Matrix apply(const Matrix& coefficients) const;

  const TrainingRows& rows_;
  const FitOptions& request_;
  const AutoOptions& options_;
  std::vector<Output>& outputs_;
  Random& random_;
  Precision precision_;
  Prior prior_;
  Vector strays_;   // 1 for each sampled row whose inputs are no guide
  Vector centres_;  // fits are to (score - centre) / scale
};

}  // namespace robustelm

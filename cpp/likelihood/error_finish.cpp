// From an ErrorFit to the model that judges new rows.
#include <algorithm>
#include <cmath>

#include "data/selection.hpp"
#include "likelihood/error_fit.hpp"

namespace robustelm {
namespace {

// Imaginary rows of a kind that hasn't been seen.
constexpr double kUnseenKind = 0.2;

}  // namespace

ErrorModel ErrorFit::calibrated(double optimism) const {
  ErrorModel model = model_;
  // Rounding would leave wild rows a sliver of weight, and with it the outermost quantiles.
  const Array sound = (beliefs_ > 1e-3).select(weights_ * beliefs_, 0.0);
  model.law = model_.law->calibrated(outlook_, values_, without_atoms(sound), 1);
  model.true_shares = model.share_correction(outlook_, y_, sound);
  model.law = model_.law->calibrated(outlook_, values_, without_atoms(sound), optimism);
  const double median =
      quantile((values_ - outlook_.mean).abs(), (weights_ * beliefs_).max(1e-12), 0.5);
  model.deviation =
      std::min(optimism * model.unit * std::max(median / kNormalQuartile, 1e-10), State::kLargest);
  const double unseen = std::min(kUnseenKind / (weights_.sum() + 5), 1e-3);
  model.shares.tail(kErrorKinds - kFlipped) = model.shares.tail(kErrorKinds - kFlipped).max(unseen);
  for (Atom& atom : model.atoms) {  // a rare one may be in none of these rows
    if (atom.doubted) atom.placeholder = std::max(atom.placeholder, unseen);
    if (atom.rates.isZero(0) && !model.law->is_discrete() && (y_ != atom.value).all())
      atom.rates = 10 * unseen;
  }
  return model;
}

}  // namespace robustelm

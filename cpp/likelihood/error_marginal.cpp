// What an ErrorFit learns of the sound targets beside their law: the atoms, their spread over all
// rows, and how many of them the model misses.
#include <algorithm>
#include <cmath>

#include "data/selection.hpp"
#include "likelihood/error_fit.hpp"

namespace robustelm {
namespace {

// The most rows that a model which explains nothing may miss; the fewest, as a part of the most.
constexpr double kMostMissed = 0.5, kLeastMissedPart = 0.2;
constexpr double kWellExplained = 0.02;
constexpr int kMissedSteps = 4;

}  // namespace

// A placeholder is as common where the law can't reach it as anywhere, which gives its share.
void ErrorFit::learn_atoms() {
  double placeholders = 0;
  const Array counted = weights_ * beliefs_;
  for (Atom& atom : model_.atoms) {
    const Array has_it = (y_ == atom.value).cast<double>();
    atom.placeholder = 0;
    if (atom.doubted) {
      // The further half of the far rows: a sound atom grows rarer with the distance.
      const Array nearness = model_.nearness(outlook_, atom);
      const Array distances =
          (outlook_.mean - model_.scaled(Array::Constant(1, atom.value))[0]).abs();
      const Array far =
          (distances >= quantile(distances, {}, 0.5)).select(weights_ * (1 - nearness), 0.0);
      atom.placeholder =
          std::min((far * has_it).sum() / (far.sum() + 1), kMostPlaceholders - placeholders);
      placeholders += atom.placeholder;
    }
    const Array rows = outlook_.places.collect(has_it * weights_ + (1 - has_it) * counted);
    const double wrong = atom.placeholder / (1 - model_.shares.sum());
    const Array found = outlook_.places.collect(has_it * weights_);
    // Chance alone puts some levels above the placeholder's share.
    const Array sound = (found - wrong * rows - 2 * (wrong * rows).sqrt()).max(0.0);
    const double usual = sound.sum() / (rows.sum() + 1e-9);
    atom.rates = ((sound + usual) / ((1 - wrong) * rows + 1)).min(1.0) * !model_.law->is_discrete();
  }
}

void ErrorFit::learn_copies() {
  const Array sound = weights_ * beliefs_;
  Array shares = sound / (sound.sum() + 1e-9);
  for (Atom& atom : model_.atoms) {
    atom.usual = std::min((y_ == atom.value).select(shares, 0.0).sum(), 1.0);
    shares = (y_ == atom.value).select(0.0, shares);
  }
  model_.copied =
      Histogram::of(values_, shares, Range::holding(values_, beliefs_ + 1e-9 * plausible_),
                    model_.atom_width, is_skewed());
}

// A model that leaves much unexplained may miss some rows altogether. They look like copies, so it
// is that which bounds their share.
void ErrorFit::learn_missed() {
  const Array sound = weights_ * beliefs_;
  const double noise = weighted_mean(outlook_.below * outlook_.above, sound);
  const auto variance = [&](const Array& values) {
    return weighted_mean((values - weighted_mean(values, sound)).square(), sound);
  };
  const double unexplained = noise / (noise + variance(outlook_.level) + 1e-300);
  const double most = kMostMissed * unexplained * unexplained / (unexplained + kWellExplained);
  double& share = model_.missed_share;
  if (total_.size() == 0 || !(share > 1e-4)) {
    share = most;
    return;
  }
  const double before = share;
  const Array missed = densities_.missed / share, wrong = total_ - densities_.sound;
  const Array found = (densities_.sound - densities_.missed) / (1 - share);
  for (int step = 0; step < kMissedSteps; ++step) {
    const Array parts = weights_ / (wrong + share * missed + (1 - share) * found);
    const double rows = share * (parts * missed).sum();
    share = rows / (rows + (1 - share) * (parts * found).sum() + 1e-300);
  }
  share *= std::pow(share / before, kMissedSteps);  // the steps are short, and all go one way
  share = std::clamp(share, kLeastMissedPart * most, most);
}

}  // namespace robustelm

#include "kernels/label_lanes.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/simd/exponential.hpp"

namespace robustelm {
namespace {

// Scores, as classes x count, become odds against the likeliest class.
void to_odds(Lanes* values, Index classes, Index count) {
  using Part = Batch<float>;
  constexpr float kLowestLogit = -40;
  float* all = reinterpret_cast<float*>(values);
  const Index size = count * kFolds;
  for (Index i = 0; i < size; i += Part::kSize) {
    Part highest = Part::load(all + i);
    for (Index k = 1; k < classes; ++k) highest = at_least(highest, Part::load(all + k * size + i));
    for (float* at = all + i; at < all + classes * size; at += size) {
      const Exponential<Part> e(at_least(Part::load(at) - highest, opaque(kLowestLogit)));
      (e.power * (e.even + e.odd) / (e.even - e.odd)).store(at);
    }
  }
}

}  // namespace

double LabelLanes::linearise(Lanes* targets, Lanes* residuals, float* weights,
                             Lanes* scratch) const {
  const Index first = classes == 2;
  const Index room = count + count % 2;  // the widest register holds two rows
  Lanes *before = scratch, *after = before + room, *odds = after + room;  // the label is known
  for (Index at = 0; at < (classes + 2) * room; ++at) scratch[at] = Lanes{};
  for (Index k = first; k < classes; ++k) {
    for (Index i = 0, at = (k - first) * stride; i < count; ++i, ++at) {
      odds[k * room + i] = targets[at] -= residuals[at];
    }
  }
  to_odds(odds, classes, room);
  for (Index k = 0; k < classes; ++k) {
    for (Index i = 0; i < count; ++i) {
      before[i] += odds[k * room + i];
      after[i] += confusion[codes[i] * classes + k] * odds[k * room + i];
    }
  }
  for (Index i = 0; i < count; ++i) before[i] = 1 / before[i], after[i] = 1 / after[i];

  double squares = 0;
  for (Index k = first; k < classes; ++k) {
    for (Index i = 0, at = (k - first) * stride; i < count; ++i, ++at) {
      const Lanes probability = odds[k * room + i] * before[i];
      const Lanes pull =
          odds[k * room + i] * confusion[codes[i] * classes + k] * after[i] - probability;
      const float own = probability[folds[i]], own_pull = pull[folds[i]];
      const float curvature =
          std::max({own * (1 - own), std::abs(own_pull) / longest_step, least_curvature});
      residuals[at] = pull * (1 / curvature);
      targets[at] += residuals[at];
      const float weight = per_curvature * static_cast<float>(row_weights[i]);
      weights[at] = weight * curvature;
      squares += weight * own_pull * own_pull / curvature;
    }
  }
  return squares;
}

}  // namespace robustelm

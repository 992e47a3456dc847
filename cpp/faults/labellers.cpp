// Groups whose labels were given without regard to the inputs.
#include "faults/peers.hpp"

namespace robustelm::faults {
namespace {

constexpr Index kFewestLabels = 8;

}  // namespace

std::vector<Fault> careless_groups(const Readings& labels, Rows<const double> probabilities) {
  const Index groups = labels.groups(), classes = probabilities.columns;
  Figures slopes(groups);
  std::vector<Ties> ties;
  for (Index g = 0; g < groups; ++g) {
    const Stretch rows = labels.group(g);
    const double count = rows.length();
    ties.emplace_back(Values(labels.y + rows.begin, labels.y + rows.end));
    if (count < kFewestLabels) continue;
    Values means(classes), shares(classes);
    for (Index row = rows.begin; row < rows.end; ++row) {
      shares[static_cast<Index>(labels.y[row])] += 1 / count;
      for (Index k = 0; k < classes; ++k) means[k] += probabilities[row][k] / count;
    }
    double covariance = 0, variance = 0, by_chance = 0, of_labels = 0, of_means = 0;
    for (Index k = 0; k < classes; ++k)
      of_labels += shares[k] * (1 - shares[k]), of_means += means[k] * (1 - means[k]);
    for (Index row = rows.begin; row < rows.end; ++row) {
      double mean = 0, square = 0;
      for (Index k = 0; k < classes; ++k) {
        const double lead = probabilities[row][k] - means[k];
        variance += lead * lead, mean += shares[k] * lead, square += shares[k] * lead * lead;
      }
      const Index label = static_cast<Index>(labels.y[row]);
      covariance += probabilities[row][label] - means[label], by_chance += square - mean * mean;
    }
    // A group in which one class really is rare has little to covary, and is allowed for that.
    const double scale = of_means / of_labels / variance;
    if (ties.back().share == 1 || !std::isfinite(scale)) continue;
    slopes.values[g] = covariance * scale, slopes.errors[g] = std::sqrt(by_chance) * scale;
  }
  const Values stuck = stuck_probabilities(ties, 1), careless = careless_probabilities(slopes);
  const double usual = middle(slopes.values);
  std::vector<Fault> faults;
  for (Index g = 0; g < groups; ++g) {
    const Stretch rows = labels.group(g);
    double expected = 0;
    for (Index row = rows.begin; row < rows.end; ++row)
      expected += probabilities[row][static_cast<Index>(labels.y[row])];
    // The size is the share of labels that are given without regard to the inputs.
    if (stuck[g] > 0.5 && expected < 0.75 * rows.length())
      faults.push_back({rows, Kind::careless, stuck[g], 1, true});
    if (careless[g] > 0.5)
      faults.push_back(
          {rows, Kind::careless, careless[g], std::min(1 - slopes.values[g] / usual, 1.0), true});
  }
  return faults;
}

}  // namespace robustelm::faults

// Judges a group by the others. Sound groups differ too, by a law whose spread and tails are
// learned; a fault lies far outside it.
#pragma once

#include <functional>

#include "faults/statistics.hpp"

namespace robustelm::faults {

inline constexpr Index kFewestRows = 3;

// One figure of each group, which is NaN where it has too few rows.
struct Figures {
  Values values, errors;

  explicit Figures(Index groups) : values(groups, kUnknown), errors(groups, kUnknown) {}
};

struct Spread {
  double centre, between;

  Spread(const Figures& figures, double least) : centre(middle(figures.values)) {
    Values distances = figures.values;
    for (double& distance : distances) distance = std::abs(distance - centre);
    const double total = middle(distances) / kQuartile, error = middle(figures.errors);
    between = std::sqrt(std::max(total * total - error * error, least * least));
  }
};

struct Ties {
  Index rows;
  double value;   // the commonest
  double share;   // of the rows that have it
  double chance;  // that two rows are equal

  explicit Ties(Values y) : rows(count_of(y)), value(0), share(0), chance(0) {
    std::sort(y.begin(), y.end());
    for (Index begin = 0, end = 0; begin < rows; begin = end) {
      while (end < rows && y[end] == y[begin]) ++end;
      const double count = end - begin;
      if (count / rows > share) share = count / rows, value = y[begin];
      chance += count * (count - 1) / std::max(rows * (rows - 1.0), 1.0);
    }
  }
};

// Each group's probability of being a fault, averaged over the sound laws and the shares of faults
// by how well these explain all groups. `faulty(g, z)` is a fault's density at the score z.
Values fault_probabilities(const Figures& figures, const Spread& spread,
                           const std::function<double(Index, double)>& faulty);

// `slopes` say how closely each group follows the inputs. A careless one's is near 0, or below.
Values careless_probabilities(const Figures& slopes);

// A group of one value is stuck, unless many are, or others come near to it.
Values stuck_probabilities(const std::vector<Ties>& groups, double least_share);

}  // namespace robustelm::faults

#include "explain/plan.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/random.hpp"

namespace robustelm {
namespace {

constexpr double kFewestTours = 2, kMostRandomSteps = 1 << 24;
constexpr Index kMostEnumerated = 24;

// Whole rounds of the background, or else some of its rows.
std::vector<Plan::Tour> tours_from(const Background& background, Index count) {
  std::vector<Plan::Tour> tours;
  if (count <= static_cast<Index>(background.herded.size())) {
    for (Index i = 0; i < count; ++i) tours.push_back({background.herded[i], 1.0 / count});
    return tours;
  }
  const Index rows = background.rows.rows(), rounds = std::max<Index>(count / rows, 1);
  for (Index i = 0; i < rounds * rows; ++i) {
    tours.push_back({i % rows, background.weights[i % rows] / rounds});
  }
  return tours;
}

}  // namespace

double share_of_orders(Index players, Index size) {
  double share = 1.0 / players;
  for (Index k = 1; k <= size; ++k) share *= static_cast<double>(k) / (players - k);
  return share;
}

Plan::Plan(const Background& background, Index players, double steps) : players_(players) {
  const Index rows = background.rows.rows();
  // Otherwise orders cost less, and the background rows that they buy matter more.
  every_coalition_ =
      players <= 3 || (players <= kMostEnumerated && std::ldexp(rows, players) <= steps);
  if (every_coalition_) {
    tours_ = tours_from(background, std::clamp<double>(steps / length(), 1, rows));
    for (Index size = 0; size < players; ++size) shares_.push_back(share_of_orders(players, size));
    return;
  }
  const double count = std::min(steps, kMostRandomSteps) / length();
  tours_ = tours_from(background, std::max(count, kFewestTours));
  orders_.resize(tours_.size() * players);
  Random random(0);
  for (auto order = orders_.begin(); order != orders_.end(); order += players) {
    std::iota(order, order + players, 0);
    for (Index i = players - 1; i > 0; --i) std::swap(order[i], order[random.below(i + 1)]);
  }
}

// Every coalition is visited in the order of the Gray code.
Index Plan::mover(Index tour, Index step) const {
  if (every_coalition_) return __builtin_ctzll(step + 1);
  return orders_[tour * players_ + (step < players_ ? step : step - players_)];
}

void Plan::credit(Index tour, Index step, const double* worth, Matrix& values) const {
  const auto add = [&](Index player, double share) {
    double* value = &values(player, 0);
    for (Index k = 0; k < values.cols(); ++k) value[k] += share * tours_[tour].weight * worth[k];
  };
  if (every_coalition_) {
    const Index members = step ^ (step >> 1), size = __builtin_popcountll(members);
    for (Index player = 0; player < players_; ++player) {
      add(player, members >> player & 1 ? shares_[size - 1] : -shares_[size]);
    }
    return;
  }
  const Index before = step ? step - 1 : length() - 1;
  add(mover(tour, before), before < players_ ? 0.5 : -0.5);
  add(mover(tour, step), step < players_ ? -0.5 : 0.5);
}

}  // namespace robustelm

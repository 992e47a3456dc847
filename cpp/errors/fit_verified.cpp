// How much of each kind of error a Fit counts as sound after all.

#include "errors/fit.hpp"

namespace robustelm::errors {
namespace {

constexpr int kClearingSteps = 30;
// Verified rows vouch in full for a component if they have this part of their due share in it.
constexpr double kClearingPart = 0.3;

}  // namespace

// Verified rows are a sample of the sound ones, so the shares that are sound of each component are
// those under which the verified rows are likeliest.
void Fit::clear_components() {
  Mixture& m = mixture_;
  m.cleared.assign(kComponents, m.expected_share == 0);
  if (m.expected_share == 0) return;
  std::vector<Index> checked;
  for (Index i = 0; i < size_of(targets_.verified); ++i) {
    if (targets_.verified[i] > 0) checked.push_back(i);
  }
  m.has_verified = !checked.empty();
  for (const Index i : checked) {
    for (const int j : rows_[i].components) m.cleared[j] = 0.5;
  }
  for (int step = 0; step < kClearingSteps && !checked.empty(); ++step) {
    const Values wrong = m.wrong_heights();
    Values pulls(kComponents);
    for (const Index i : checked) {
      const Row& row = rows_[i];
      row.add_chances(1 / std::max(chances_[i] - row.sum_with(wrong), 1e-9 * chances_[i]),
                      pulls.data());
    }
    pulls = m.pulls_on_weights(std::move(pulls));
    for (Index j = 0; j < kComponents; ++j) {
      const double due = checked.size() * (j < kRaised || j >= kPlaceholders ? kClearingPart : 1);
      m.cleared[j] = std::min(m.cleared[j] * pulls[j] / due, 1.0);
    }
  }
  // A model that explains little misses some sound rows altogether, and they look like copies.
  if (m.expected_share > 0 || m.weights[kCopied] == 0) return;
  const double missed = std::pow(1 - misses_among(beliefs()).explained(), 4);
  m.cleared[kCopied] = std::clamp(missed / m.weights[kCopied], m.cleared[kCopied], 1.0);
}

}  // namespace robustelm::errors

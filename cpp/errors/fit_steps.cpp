// The objective of a Fit, and the steps that raise it.

#include "errors/fit.hpp"
#include "errors/optimise.hpp"
#include "kernels/vectors.hpp"

namespace robustelm::errors {
namespace {

// A share s of errors costs price * s / (s + kCheapShare) for each row: the first errors need the
// most evidence. Copies cost least, since they don't move the total.
constexpr double kPrice = 0.015, kCopyPrice = 0.004;
constexpr double kPlaceholderPrice = 0.015, kCheapShare = 0.01;
// A small table pays for this many rows more.
constexpr double kPricedRows = 100;
// Each component in use costs this, once, and so does a rate of an atom that is far from the rest.
// Among few rows a component costs more, since one of them can pay for its own.
constexpr double kComponentPrice = 0.5, kRatePrice = 1, kFewRowsPrice = 2.5, kFewRows = 300;
// Imaginary rows: of wild values, and of each rate.
constexpr double kPseudoRows = 0.3;
// The caller's share of errors is worth this part of the rows, and this many more.
constexpr double kExpectedShareWeight = 0.1, kExpectedShareRows = 25;
// Most rows are sound.
constexpr double kMostShare = 0.5;
// With more skew or heavier tails, the sound law would take in the errors. One smooth tail shows
// that there are none to take.
constexpr double kMostSkew = 0.2, kMostLopsidedSkew = 0.8, kHeaviestLow = -0.15;
constexpr double kHeaviestHigh = -0.05, kLightest = 0.5;
// A bend with an opposite skew makes a heavy tail on a plain body. In a table that has many errors
// anyway, such a tail is likely more of them, so each row holds both back by this much.
constexpr double kHeldBend = 0.05, kHeldSkew = 1.5;
// Of Newton's steps, as a share of the curvature.
constexpr double kDamping = 0.004;
// In log-likelihood: a step that promises less isn't tried.
constexpr double kLeastPromise = 0.5, kLeastStepGain = 2e-4;
constexpr double kFlopsForLaw = 1500, kFlopsForSums = 300;

}  // namespace

void Fit::climb(int steps) {
  for (double before = -kInfinity; steps > 0 && objective() > before + kLeastStepGain; --steps) {
    before = objective();
    update_shares();
    update_shares();
    update_law();
  }
  clear_components();
}

// The bends' weights, the shifts, the scales, the noise, and a factor on each law of errors.
Values Fit::parameters() const {
  const Mixture& m = mixture_;
  Values all = bend_weights_;
  all.insert(all.end(), m.shifts.begin(), m.shifts.end());
  all.insert(all.end(), m.scales.begin(), m.scales.end());
  all.insert(all.end(), {m.noise.skew, m.noise.tails[0], m.noise.tails[1]});
  all.insert(all.end(), kLaws, 1.0);
  return all;
}

void Fit::set_parameters(const Values& all) {
  Mixture& m = mixture_;
  const double* next = all.data();
  for (Values* part : {&bend_weights_, &m.shifts, &m.scales}) {
    for (double& value : *part) value = *next++;
  }
  m.noise = {next[0], {next[1], next[2]}};
  for (Index j = 0; j < kWild; ++j) m.weights[j] *= next[3 + law_of(j)];
  limit_share();
  const Index knots = size_of(m.axis.knots);
  m.latents.assign(knots, 0);
  for (Index j = 0; j < kBends; ++j)
    add_multiple(bend_weights_[j], &bends_[j * knots], knots, m.latents.data());
}

void Fit::limit_share() {
  mixture_.weights[kCopied] = std::min(mixture_.weights[kCopied], most_copies_);
  const double excess = std::max(mixture_.share() / kMostShare, 1.0);
  for (double& weight : mixture_.weights) weight /= excess;
}

// Half a sum of squares. It adds to the objective's gradient, and to Gauss and Newton's curvature.
double Fit::law_penalty(Values* gradient, Values* curvature) const {
  const Values p = parameters();
  const Index n = size_of(p), shifts = kBends, scales = shifts + levels(),
              noise = scales + levels();
  double sum = 0;
  const auto add = [&](double weight, double value,
                       std::initializer_list<std::pair<Index, double>> slopes) {
    sum += weight * value * value / 2;
    if (!gradient) return;
    for (const auto& [i, slope] : slopes) {
      (*gradient)[i] -= weight * value * slope;
      for (const auto& [j, other] : slopes) (*curvature)[i * n + j] += weight * slope * other;
    }
  };
  // T's size is arbitrary, so it is held near 1.
  add(total_, sum_of(bend_weights_) - 1, {{0, 1}, {1, 1}, {2, 1}, {3, 1}});
  const double held = dirtiness_ * total_;
  for (Index j = 1; j < kBends; ++j) add((j == 1 ? 10 : 2) + kHeldBend * held, p[j], {{j, 1}});
  for (Index k = 0; k < levels(); ++k) {
    const double scale = p[scales + k], ratio = p[shifts + k] / scale;
    add(1, ratio, {{shifts + k, 1 / scale}, {scales + k, -ratio / scale}});
    if (k == 0) continue;
    const double before = p[scales + k - 1];
    add(4, std::log(scale / before), {{scales + k, 1 / scale}, {scales + k - 1, -1 / before}});
  }
  add(10 + kHeldSkew * held, p[noise], {{noise, 1}});
  for (const Index j : {noise + 1, noise + 2}) add(25, p[j], {{j, 1}});
  return sum;
}

// Of the errors' weights. If wanted, it gives a bound that touches it here, as imaginary rows and
// slopes, with those of the sound rows last.
double Fit::price(Values* pseudo_counts, Values* slopes) const {
  const Values& weights = mixture_.weights;
  const double expected = mixture_.expected_share, share = mixture_.share();
  const bool is_given = expected > 0;
  const double prices[] = {kPrice, kCopyPrice, kPlaceholderPrice};
  const auto kind = [](Index j) { return j == kCopied ? 1 : j < kPlaceholders ? 0 : 2; };
  double shares[3] = {}, sum = -kPseudoRows * std::log(weights[kWild]);
  for (Index j = 0; j < kComponents; ++j) shares[kind(j)] += weights[j];
  const double given_rows = is_given * (kExpectedShareWeight * total_ + kExpectedShareRows),
               rows = !is_given * (total_ + kPricedRows);
  for (int k = 0; k < 3; ++k) sum += rows * prices[k] * shares[k] / (shares[k] + kCheapShare);
  if (is_given)
    sum -= given_rows * (expected * std::log(share) + (1 - expected) * std::log1p(-share));
  const double component_price = kComponentPrice + kFewRowsPrice * kFewRows / (kFewRows + total_);
  for (Index j = 0; j < kComponents; ++j) {
    if (weights[j] == 0) continue;
    const double each = j == kWild ? 0 : component_price, used = total_ * weights[j];
    sum += each * used / (1 + used);
    if (!slopes) continue;
    (*slopes)[j] = rows * prices[kind(j)] * kCheapShare / square(shares[kind(j)] + kCheapShare) +
                   total_ * each / square(1 + used);
    (*pseudo_counts)[j] = (j == kWild) * kPseudoRows + given_rows * expected * weights[j] / share;
  }
  if (slopes) pseudo_counts->back() = given_rows * (1 - expected);
  return sum;
}

// An atom is expected where it is near the other targets, and needs evidence where it is far.
double Fit::rate_penalty(Values* pseudo_counts, Values* slopes) const {
  const Mixture& m = mixture_;
  double sum = 0;
  for (Index j = 0; j < size_of(m.rates); ++j) {
    const Index atom = j / levels(), k = j % levels();
    double near = 1;
    if (atom < m.atoms()) {
      const double miss = m.axis.scaled(m.axis.atoms[atom]) - m.levels[k] - m.biases[k];
      near = m.tolerance(atom, miss / m.misses[k]);
    }
    const double pseudo = kPseudoRows * near, rows = level_rows_[k] * m.rates[j];
    sum += kRatePrice * (1 - near) * std::log1p(rows) - pseudo * std::log(m.rates[j] + 1e-300);
    if (!slopes) continue;
    (*pseudo_counts)[j] = pseudo;
    (*slopes)[j] = kRatePrice * (1 - near) * level_rows_[k] / (1 + rows);
  }
  return sum;
}

void Fit::evaluate(bool has_law_changed) {
  const Mixture& m = mixture_;
  const Values heights = m.heights(m.weights);
  const double sound = 1 - m.share(), flops = has_law_changed ? kFlopsForLaw : kFlopsForSums;
  intervals_.resize(rows()), chances_.resize(rows());
  objective_ = sum_parts(*runtime_, rows(), flops, 1, [&](Index begin, Index end, double* sum) {
    for (Index i = begin; i < end && has_law_changed; ++i)
      intervals_[i] = m.interval<true>(rows_[i]);
    for (Index i = begin; i < end; ++i) {
      const Row& row = rows_[i];
      const double amount = sound * m.as_amount(row, intervals_[i].mass);
      chances_[i] = amount + sound * m.as_atom(row) + row.sum_with(heights) + kLeastChance;
      amounts_[i] = amount / chances_[i];
      *sum += targets_.counts[i] * std::log(chances_[i]);
    }
  })[0];
  objective_ -=
      price(nullptr, nullptr) + rate_penalty(nullptr, nullptr) + law_penalty(nullptr, nullptr);
}

// A step of expectation and maximisation, with the penalties replaced by their bounds.
void Fit::update_shares() {
  Mixture& m = mixture_;
  const double sound = 1 - m.share(), before = objective_;
  const Values old_weights = m.weights, old_rates = m.rates;
  const auto add_pulls = [&](Index begin, Index end, double* sums) {
    double* of_rates = sums + kComponents;
    for (Index i = begin; i < end; ++i) {
      const Row& row = rows_[i];
      const double pull = targets_.counts[i] / chances_[i];
      row.add_chances(pull, sums);
      row.level.add(pull * sound * intervals_[i].mass, of_rates + m.atoms() * levels());
      if (row.atom >= 0)
        row.level.add(pull * sound * row.tolerance, of_rates + row.atom * levels());
    }
  };
  const Values sums =
      sum_parts(*runtime_, rows(), kFlopsForSums, kComponents + size_of(m.rates), add_pulls);
  const Values pulls = m.pulls_on_weights({sums.begin(), sums.begin() + kComponents});
  const double* rate_pulls = &sums[kComponents];
  Values counts(kComponents + 1), slopes(kComponents + 1);
  price(&counts, &slopes);
  for (Index j = 0; j < kComponents; ++j) counts[j] += pulls[j] * m.weights[j];

  Values rate_counts(m.rates.size()), rate_slopes(m.rates.size());
  rate_penalty(&rate_counts, &rate_slopes);
  for (Index k = 0; k < levels(); ++k) {
    Values found, costs;
    for (Index j = k; j < size_of(m.rates); j += levels()) {
      counts.back() += rate_pulls[j] * m.rates[j];
      found.push_back(rate_counts[j] + rate_pulls[j] * m.rates[j]);
      costs.push_back(rate_slopes[j]);
    }
    found = best_shares(found, costs);
    for (Index j = 0; j <= m.atoms(); ++j) m.rates[j * levels() + k] = found[j];
  }
  m.weights = best_shares(counts, slopes);
  m.weights.pop_back();
  limit_share();
  evaluate(false);
  if (objective_ >= before) return;  // as it is, unless the limit has cut in
  m.weights = old_weights, m.rates = old_rates;
  evaluate(false);
}

// By the parameters. The curvature is the sum of the outer products of the rows' gradients.
void Fit::differentiate(Values& gradient, Values& curvature) const {
  const Mixture& m = mixture_;
  const Index n = size_of(gradient), knots = size_of(m.axis.knots);
  const Index shifts = kBends, scales = shifts + levels(), noise = scales + levels(),
              laws = noise + 3;
  const Values heights = m.heights(m.weights);
  const double sound = 1 - m.share();
  double law_shares[kLaws] = {};
  for (Index j = 0; j < kWild; ++j) law_shares[law_of(j)] += m.weights[j];

  // Floats are exact enough for the curvature, once the parameters have like units.
  const double unit = sum_of(m.scales) / levels();
  const auto add_rows = [&](Index begin, Index end, double* sums) {
    const Index count = end - begin, stride = count | 16;  // a power of two would crowd the cache
    std::vector<float> columns(n * stride);
    for (Index i = begin; i < end; ++i) {
      const double weight = targets_.counts[i], root = std::sqrt(weight);
      const auto put = [&](Index j, double slope) {
        sums[j] += weight * slope;
        // Tiny products would be subnormal, and slow.
        columns[j * stride + i - begin] = std::abs(slope) < 1e-12 ? 0.0f : float(root * slope);
      };
      const Row& row = rows_[i];
      const Interval& cell = intervals_[i];
      const auto put_at_level = [&](Index first, double slope) {
        put(first + row.level.left, (1 - row.level.part) * slope);
        put(first + row.level.left + 1, row.level.part * slope);
      };
      if (const double amount = amounts_[i]; amount > 1e-9) {
        const double per_scale = amount * unit / row.level.of(m.scales),
                     per_latent = per_scale / row.widening;
        const double by_low = per_latent * cell.by_low, by_high = per_latent * cell.by_high;
        for (Index j = 0; j < kBends; ++j) {
          const double *bend = &bends_[j * knots], centre = row.centre.of(bend);
          put(j, by_low * (row.low.of(bend) - centre) + by_high * (row.high.of(bend) - centre));
        }
        put_at_level(shifts, -(by_low + by_high));
        put_at_level(scales, per_scale * cell.by_log_scale);
        put(noise, amount * cell.by_skew);
        for (const int side : {0, 1}) put(noise + 1 + side, amount * cell.by_tails[side]);
      }
      const double inverse = 1 / chances_[i], own = amounts_[i] / sound + m.as_atom(row) * inverse;
      double by_law[kLaws] = {};
      for (int t = 0; t <= Row::kCopyTerm; ++t)
        by_law[t / 2] += heights[row.components[t]] * row.chances[t];
      for (Index k = 0; k < kLaws; ++k) put(laws + k, by_law[k] * inverse - law_shares[k] * own);
    }
    for (Index a = 0; a < n; ++a) {
      for (Index b = 0; b <= a; ++b)
        sums[n + a * n + b] = dot(&columns[a * stride], &columns[b * stride], count);
    }
  };
  const Values sums = sum_parts(*runtime_, rows(), kFlopsForLaw, n + n * n, add_rows);
  const auto unit_of = [&](Index j) { return j < noise ? unit : 1; };
  for (Index a = 0; a < n; ++a) {
    gradient[a] = sums[a] / unit_of(a);
    for (Index b = 0; b <= a; ++b) {
      curvature[a * n + b] = curvature[b * n + a] = sums[n + a * n + b] / (unit_of(a) * unit_of(b));
    }
  }
  law_penalty(&gradient, &curvature);
  Values counts(kComponents + 1), slopes(kComponents + 1);
  price(&counts, &slopes);
  for (Index j = 0; j < kWild; ++j)
    gradient[laws + law_of(j)] += counts[j] - (slopes[j] + counts.back() / sound) * m.weights[j];
}

// A step of Newton's, which is kept only if it gains.
void Fit::update_law() {
  Mixture& m = mixture_;
  const Values start = parameters(), old_weights = m.weights;
  const Index n = size_of(start), scales = kBends + levels(), noise = scales + levels();
  Values gradient(n), curvature(n * n), least(n, -kInfinity), most(n, kInfinity);
  differentiate(gradient, curvature);
  const auto bound = [&](Index j, double low, double high) {
    least[j] = std::min(low - start[j], 0.0), most[j] = std::max(high - start[j], 0.0);
  };
  for (Index j = 0; j < kBends; ++j) bound(j, j == 0 ? 1e-6 : 0, kInfinity);
  for (Index j = scales; j < noise; ++j) bound(j, std::max(0.3 * start[j], 1e-12), 10 * start[j]);
  const double most_skew = is_lopsided_ ? kMostLopsidedSkew : kMostSkew;
  bound(noise, -most_skew, most_skew);
  bound(noise + 1, kHeaviestLow, kLightest);
  bound(noise + 2, kHeaviestHigh, kLightest);
  for (Index j = noise + 3; j < n; ++j)
    bound(j, 0.3, std::min(2 * kMostShare / m.share() - 1, 3.0));

  const Values step = bounded_step(gradient, curvature, least, most, kDamping);
  const double before = objective_, promise = dot(step.data(), gradient.data(), n);
  if (!(promise > kLeastPromise)) return;
  for (int attempt = 0; attempt < 3 && reach_ * promise > kLeastPromise; ++attempt) {
    Values moved = start;
    add_multiple(reach_, step.data(), n, moved.data());
    set_parameters(moved);
    evaluate(true);
    if (objective_ >= before) {
      reach_ = std::min(2 * reach_, 1.0);
      return;
    }
    m.weights = old_weights;
    reach_ /= 3;
  }
  reach_ = 0.3;
  set_parameters(start);
  evaluate(true);
}

}  // namespace robustelm::errors

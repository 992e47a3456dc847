#include "encoding/level_centres.hpp"

#include <cmath>
#include <numeric>

#include "runtime/buffer.hpp"
#include "runtime/random.hpp"

namespace robustelm {
namespace {

constexpr int kTargetBins = 64;
using TargetBins = Eigen::Array<double, kTargetBins, 1>;
using FoldBins = Eigen::Array<double, kTargetBins, kFolds>;

constexpr int kLevelMixtureRounds = 12;
constexpr Index kLevelsForMixture = 128;

TargetBins bin_places() { return TargetBins::LinSpaced(0, kTargetBins - 1); }

// The rows of positive weight, level by level.
class RowsByLevel {
 public:
  RowsByLevel(const FoldedRows& rows, const Factor& factor, const double* places)
      : starts_(factor.levels + 2) {
    for (Index i = 0; i < rows.count; ++i) starts_[factor.codes[i] + 2] += rows.weights[i] > 0;
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    rows_ = Buffer<Row>(starts_.back());
    for (Index i = 0; i < rows.count; ++i) {
      if (rows.weights[i] == 0) continue;
      rows_.data()[starts_[factor.codes[i] + 1]++] = {places[i] * (kTargetBins - 1),
                                                      rows.weights[i], rows.folds[i]};
    }
  }

  Index count(Index level) const { return starts_[level + 1] - starts_[level]; }

  // A histogram for each fold. Together they add up to Kish's effective number of rows.
  FoldBins histograms(Index level) const {
    const Row *begin = rows_.data() + starts_[level], *end = begin + count(level);
    double largest = 0, sum = 0, squares = 0;
    for (const Row* row = begin; row != end; ++row) largest = std::max(largest, row->weight);
    FoldBins counts = FoldBins::Zero();
    for (const Row* row = begin; row != end; ++row) {
      const int bin = std::min(static_cast<int>(row->place), kTargetBins - 2);
      const double weight = row->weight / largest, above = row->place - bin;
      counts(bin, row->fold) += weight * (1 - above);
      counts(bin + 1, row->fold) += weight * above;
      sum += weight, squares += weight * weight;
    }
    if (sum > 0) counts *= sum / squares;
    return counts;
  }

 private:
  struct Row {
    double place, weight;
    std::uint8_t fold;
  };

  std::vector<Index> starts_;
  Buffer<Row> rows_;
};

TargetBins normalised_exp(const TargetBins& logarithms) {
  const TargetBins mass = (logarithms - logarithms.maxCoeff()).max(-60.0).exp();
  return mass / mass.sum();
}

double posterior_centre(const TargetBins& log_posterior) {
  Index peak;
  log_posterior.maxCoeff(&peak);
  if (peak > 0 && peak < kTargetBins - 1) {
    const double left = log_posterior[peak - 1], right = log_posterior[peak + 1];
    const double curvature = 2 * log_posterior[peak] - left - right;
    // A posterior narrower than a bin is a parabola's top, which a sum over the bins would round.
    if (curvature > 2) return peak + (right - left) / (2 * curvature);
  }
  return (normalised_exp(log_posterior) * bin_places()).sum();
}

class LevelMixture {
 public:
  explicit LevelMixture(const std::vector<TargetBins>& histograms)
      : sound_(kTargetBins), log_density_(kTargetBins) {
    for (const TargetBins& counts : histograms) wrong_ += counts;
    wrong_ /= wrong_.sum();
    tabulate();
    for (int round = 0; round < kLevelMixtureRounds && !histograms.empty(); ++round) {
      improve(histograms);
    }
  }

  const TargetBins& log_prior() const { return log_prior_; }

  TargetBins log_likelihood(const TargetBins& counts) const {
    TargetBins sum = TargetBins::Zero();
    for (int bin = 0; bin < kTargetBins; ++bin) {
      if (counts[bin] > 0) sum += counts[bin] * log_density_[bin];
    }
    return sum;
  }

 private:
  // What a histogram starts from, so that no place is impossible.
  static constexpr double kTrace = 1.0 / kTargetBins;

  void tabulate() {
    // Student's t with 4 degrees of freedom.
    log_prior_ = -2.5 * (1 + (bin_places() - middle_).square() / (2 * between_)).log();
    const double height = (1 - share_) / std::sqrt(2 * static_cast<double>(EIGEN_PI) * within_);
    for (int bin = 0; bin < kTargetBins; ++bin) {
      const TargetBins exponent = (bin_places() - bin).square() / (-2 * within_);
      const TargetBins normal = height * exponent.max(-60.0).exp();
      const TargetBins density = normal + share_ * wrong_[bin];
      sound_[bin] = normal / density;
      log_density_[bin] = density.log();
    }
  }

  void improve(const std::vector<TargetBins>& histograms) {
    std::vector<TargetBins> joint(kTargetBins, TargetBins::Zero());  // rows by bin, then centre
    TargetBins centres = TargetBins::Zero();
    for (const TargetBins& counts : histograms) {
      const TargetBins posterior = normalised_exp(log_prior_ + log_likelihood(counts));
      centres += posterior / static_cast<double>(histograms.size());
      for (int bin = 0; bin < kTargetBins; ++bin) {
        if (counts[bin] > 0) joint[bin] += counts[bin] * posterior;
      }
    }
    double sound_rows = kTrace, squares = 0;
    for (int bin = 0; bin < kTargetBins; ++bin) {
      const TargetBins sound = joint[bin] * sound_[bin];
      sound_rows += sound.sum();
      squares += (sound * (bin_places() - bin).square()).sum();
      wrong_[bin] = kTrace + (joint[bin] - sound).sum();
    }
    share_ = std::min(wrong_.sum() / (wrong_.sum() + sound_rows), 0.5);
    wrong_ /= wrong_.sum();
    within_ = std::max(squares / sound_rows, 1.0);
    middle_ = (centres * bin_places()).sum();
    between_ = std::max((centres * (bin_places() - middle_).square()).sum(), 0.5);
    tabulate();
  }

  double share_ = 0.25, middle_ = (kTargetBins - 1) / 2.0;
  double within_ = 20, between_ = 20;  // variances: of a level's targets, and of the centres
  TargetBins wrong_ = TargetBins::Constant(kTrace), log_prior_;
  // For a target in each bin, as functions of its level's centre.
  std::vector<TargetBins> sound_, log_density_;
};

// Some of the levels that have several rows: one row says nothing of the spread within a level.
std::vector<TargetBins> some_histograms(const RowsByLevel& rows, Index levels) {
  std::vector<Index> chosen;
  for (Index level = 0; level < levels; ++level) {
    if (rows.count(level) > 1) chosen.push_back(level);
  }
  Random random(0);
  std::vector<TargetBins> histograms;
  for (Index left = chosen.size(); left > 0 && histograms.size() < kLevelsForMixture; --left) {
    std::swap(chosen[random.below(left)], chosen[left - 1]);
    histograms.push_back(rows.histograms(chosen[left - 1]).rowwise().sum());
  }
  return histograms;
}

}  // namespace

FoldTable level_centres(const Runtime& runtime, const FoldedRows& rows, const Factor& factor,
                        const double* places) {
  const RowsByLevel grouped(rows, factor, places);
  const LevelMixture mixture(some_histograms(grouped, factor.levels));
  FoldTable centres(factor.levels, kFolds + 1);
  const int threads = runtime.threads_for(factor.levels, 3e4 * factor.levels + 30.0 * rows.count);
  runtime.run(threads, factor.levels, [&](Index level, int) {
    const FoldBins counts = grouped.histograms(level);
    FoldBins evidence;
    for (int k = 0; k < kFolds; ++k) evidence.col(k) = mixture.log_likelihood(counts.col(k));
    const TargetBins whole = mixture.log_prior() + evidence.rowwise().sum();
    centres.row(level).setConstant(posterior_centre(whole));
    for (int k = 0; k < kFolds; ++k) {
      if (counts.col(k).sum() > 0) centres(level, k) = posterior_centre(whole - evidence.col(k));
    }
  });
  return centres;
}

}  // namespace robustelm

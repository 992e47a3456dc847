// Words for the errors. They are chosen after the fit, and change no probability.
#include <map>

#include "errors/model.hpp"

namespace robustelm::errors {
namespace {

constexpr Index kSlipCount = std::size(Model::kSlips);
constexpr Index kCopyStory = kSlipCount, kPlaceholderStory = kCopyStory + 1,
                kOtherStory = kCopyStory + 2;
constexpr Cause kCauseOf[Model::kStories] = {kTooLarge,    kTooLarge,   kTooLarge,  kTooSmall,
                                             kTooSmall,    kTooSmall,   kWrongSign, kOtherRow,
                                             kPlaceholder, kUnexplained};
// A row that is doubted less than this is never flagged, and needs no story.
constexpr double kLeastStoryDoubt = 0.3;
constexpr Index kMostStoryRows = 400;
constexpr int kStorySteps = 20;
// A code fills this many flagged rows, and this share of all that are.
constexpr double kLeastCodeRows = 3, kLeastCodeShare = 0.1;

// Values that no believed row has. A 0 needn't recur, since no other story leads to it.
Values codes_among(const Values& y, const Values& doubts) {
  std::map<double, double> rows{{0, kInfinity}};
  double flagged = 0;
  for (Index i = 0; i < size_of(y); ++i) {
    if (doubts[i] > 0.5) ++rows[y[i]], ++flagged;
  }
  for (Index i = 0; i < size_of(y); ++i) {
    if (doubts[i] <= 0.5) rows.erase(y[i]);
  }
  Values codes;
  for (const auto& [value, count] : rows) {
    if (count >= std::max(kLeastCodeRows, kLeastCodeShare * flagged))
      codes.push_back(std::clamp(value, -State::kLargest, State::kLargest));
  }
  return codes;
}

}  // namespace

std::array<double, Model::kStories> Model::story_chances(const Row& row, const Forecast& forecast,
                                                         double y) const {
  const Mixture& m = mixture;
  std::array<double, kStories> chances{};
  const double half = m.half_cell(m.axis.scaled(y), forecast.exposure);
  for (Index k = 0; k < kSlipCount && y != 0; ++k) {
    const double v = m.axis.scaled(y / kSlips[k]), own = m.half_cell(v, forecast.exposure);
    if (y / kSlips[k] < m.least) continue;
    Row slip = row;
    slip.low = Place::among(m.axis.knots, v - own),
    slip.high = slip.low.moved(m.axis.knots, v + own);
    const Index atom = m.axis.atom_at(y / kSlips[k]);
    chances[k] = m.as_amount(slip, m.interval(slip).mass) * half / (own * std::abs(kSlips[k])) +
                 (atom < 0 ? 0 : row.level.of(m.rates_of(atom)));
  }
  chances[kCopyStory] = row.chances[Row::kCopyTerm];
  const bool is_code = std::find(codes.begin(), codes.end(), y) != codes.end();
  chances[kPlaceholderStory] = is_code ? 1 : row.chances[Row::kTerms - 1];
  // Half of the free laws, which have been fitted to these very rows.
  double free = 0;
  for (int t = 0; t < Row::kCopyTerm - 2; ++t)
    free += m.weights[row.components[t]] * row.chances[t];
  chances[kOtherStory] = (free / m.share() + row.chances[Row::kWildTerm]) / 2 + kLeastChance;
  return chances;
}

void Model::learn_stories(const Targets& targets, const Forecasts& forecasts,
                          const std::vector<Row>& rows, const Values& doubts) {
  std::vector<Index> doubted;
  for (Index i = 0; i < size_of(rows); ++i) {
    if (doubts[i] >= kLeastStoryDoubt) doubted.push_back(i);
  }
  codes = codes_among(targets.y, doubts);
  std::vector<std::array<double, kStories>> chances;
  for (Index k = 0; k < size_of(doubted); k += 1 + size_of(doubted) / kMostStoryRows) {
    const Index i = doubted[k];
    chances.push_back(story_chances(rows[i], forecasts[i], targets.y[i]));
  }
  story_shares.assign(kStories, 1.0 / kStories);
  for (int step = 0; step < kStorySteps; ++step) {
    Values counts(kStories, 0.3);
    counts[kOtherStory] = 1;
    for (const auto& row : chances) {
      double sum = 0;
      for (Index k = 0; k < kStories; ++k) sum += story_shares[k] * row[k];
      for (Index k = 0; k < kStories; ++k) counts[k] += story_shares[k] * row[k] / sum;
    }
    for (Index k = 0; k < kStories; ++k) story_shares[k] = counts[k] / sum_of(counts);
  }
}

Causes Model::causes(const Scales& scales, const Forecast& forecast, double y) const {
  const Row row = mixture.row(forecast, y);
  const double doubt = scales.weigh(row).doubt;
  Causes found{};
  if (doubt < kLeastStoryDoubt) {
    found[kUnexplained] = doubt;
    return found;
  }
  const std::array<double, kStories> chances = story_chances(row, forecast, y);
  double sum = 0;
  for (Index k = 0; k < kStories; ++k) sum += story_shares[k] * chances[k];
  for (Index k = 0; k < kStories; ++k)
    found[kCauseOf[k]] += story_shares[k] * chances[k] / sum * doubt;
  return found;
}

}  // namespace robustelm::errors

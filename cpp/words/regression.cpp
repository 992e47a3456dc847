#include "words/regression.hpp"

#include <cmath>

#include "encoding/additive.hpp"

namespace robustelm {
namespace {

// Unless this share of some column's texts have words in common, the columns are only names.
constexpr double kRelated = 0.5;
constexpr int kRounds = 5, kStepsInARound = 10;
// The prior variance of a pair's weight over a word's; and of what a measure adds to a score.
constexpr double kPairPrior = 0.3, kMeasurePrior = 0.1;
constexpr double kFirstStiffness = 4, kLeastNoise = 0.01;
// A column goes on if its scores agree with the rows left out by so many standard errors. Chance
// gives about 1.4 of them, since each pair of rows counts twice.
constexpr double kFirstEvidence = 2, kEvidence = 4;

// A value for each of several folds that are solved together.
constexpr Index kLanes = 4, kSolvers = kFolds / kLanes;
using Lanes = Eigen::Array<float, kLanes, 1>;
using LaneVector = std::vector<Lanes>;

// One column's features, as a sparse matrix with a row for each distinct text.
struct Design {
  Vocabulary vocabulary;
  const std::int32_t* codes = nullptr;
  std::vector<Feature> entries;
  std::vector<Index> starts{0};
  std::vector<float> squares;  // each feature's, summed over the rows
  std::vector<float> priors;   // the variances of the weights, for a score of variance 1

  Design() = default;
  Design(const TextColumn& column, Index rows);

  Index texts() const { return starts.size() - 1; }
  Index features() const { return priors.size(); }

  void multiply(const LaneVector& weights, LaneVector& scores) const {
    scores.resize(texts());
    for (Index text = 0; text < texts(); ++text) {
      Lanes sum = Lanes::Zero();
      for (Index at = starts[text]; at < starts[text + 1]; ++at) {
        sum += entries[at].value * weights[entries[at].number];
      }
      scores[text] = sum;
    }
  }

  // The transpose's product, of the entries or of their squares.
  template <bool kSquared = false>
  void gather(const LaneVector& values, LaneVector& sums) const {
    sums.assign(features(), Lanes::Zero());
    for (Index text = 0; text < texts(); ++text) {
      const Lanes value = values[text];
      for (Index at = starts[text]; at < starts[text + 1]; ++at) {
        const float entry = entries[at].value;
        sums[entries[at].number] += (kSquared ? entry * entry : entry) * value;
      }
    }
  }
};

Design::Design(const TextColumn& column, Index rows) : codes(column.codes) {
  std::vector<Index> counts(column.texts.size());
  for (Index i = 0; i < rows; ++i) ++counts[codes[i]];
  vocabulary = learn_vocabulary(column.alphabet, column.texts, counts);
  if (vocabulary.size() == 0) return;

  const FeatureIndex index(vocabulary);
  FeatureReader reader(column.alphabet, index);
  std::vector<float> occurrences(vocabulary.size());
  squares.resize(vocabulary.size());
  for (std::size_t text = 0; text < counts.size(); ++text) {
    const auto& [present, measures, scale] = reader.read(column.texts[text]);
    for (const std::int32_t feature : present)
      entries.push_back({feature, static_cast<float>(scale)});
    entries.insert(entries.end(), measures.begin(), measures.end());
    for (std::size_t at = starts.back(); at < entries.size(); ++at) {
      occurrences[entries[at].number] += counts[text];
      squares[entries[at].number] += counts[text] * entries[at].value * entries[at].value;
    }
    starts.push_back(entries.size());
  }

  const Index words = vocabulary.words.size(), counted = words + vocabulary.pairs.size();
  double variance = 0;
  for (Index feature = 0; feature < counted; ++feature) {
    const double rarity = 1 + std::log(rows / occurrences[feature]);
    priors.push_back(rarity * (feature < words ? 1 : kPairPrior));
    variance += priors.back() * squares[feature] / rows;
  }
  for (float& prior : priors) prior /= variance;
  for (Index feature = counted; feature < vocabulary.size(); ++feature) {
    priors.push_back(kMeasurePrior / std::max(squares[feature] / occurrences[feature], 0.01f));
  }
}

// The weights of one column for one target and the folds of one solver.
struct Block {
  LaneVector weights, diagonal;  // the second is inverted
  std::vector<float> penalties;
  LaneVector residual, direction, product, by_text;
};

// Solves (A' W A + penalties) x = A' W targets, where W also leaves out each lane's fold.
class FoldSolver {
 public:
  FoldSolver(const std::vector<Design>& designs, const FoldedRows& rows, Index first_fold)
      : blocks(designs.size()), designs_(designs), rows_(rows), first_fold_(first_fold) {
    for (std::size_t c = 0; c < designs.size(); ++c) {
      blocks[c].weights.assign(designs[c].features(), Lanes::Zero());
    }
  }

  // Takes some steps from the present weights, with these `ridges` for the `active` columns.
  void improve(const std::vector<Index>& active, const std::vector<double>& ridges,
               const std::vector<double>& targets, const std::vector<double>& weights);

  // Writes a column's scores for the rows of this solver's folds.
  void score_left_out(Index column, std::vector<double>& scores) {
    Block& block = blocks[column];
    designs_[column].multiply(block.weights, block.by_text);
    for (Index i = 0; i < rows_.count; ++i) {
      if (const Index lane = rows_.folds[i] - first_fold_; lane >= 0 && lane < kLanes) {
        scores[i] = block.by_text[designs_[column].codes[i]][lane];
      }
    }
  }

  std::vector<Block> blocks;

 private:
  void add_scores(Index column, const LaneVector& weights, LaneVector& by_row) {
    LaneVector& by_text = blocks[column].by_text;
    designs_[column].multiply(weights, by_text);
    const std::int32_t* codes = designs_[column].codes;
    for (Index i = 0; i < rows_.count; ++i) by_row[i] += by_text[codes[i]];
  }

  const LaneVector& summed_by_text(Index column, const LaneVector& by_row) {
    LaneVector& by_text = blocks[column].by_text;
    by_text.assign(designs_[column].texts(), Lanes::Zero());
    const std::int32_t* codes = designs_[column].codes;
    for (Index i = 0; i < rows_.count; ++i) by_text[codes[i]] += by_row[i];
    return by_text;
  }

  const std::vector<Design>& designs_;
  const FoldedRows& rows_;
  Index first_fold_;
};

void FoldSolver::improve(const std::vector<Index>& active, const std::vector<double>& ridges,
                         const std::vector<double>& targets, const std::vector<double>& weights) {
  LaneVector kept(rows_.count), by_row(rows_.count, Lanes::Zero());
  for (const Index c : active) add_scores(c, blocks[c].weights, by_row);
  for (Index i = 0; i < rows_.count; ++i) {
    for (Index lane = 0; lane < kLanes; ++lane) {
      kept[i][lane] = rows_.folds[i] == first_fold_ + lane ? 0 : weights[i];
    }
    by_row[i] = kept[i] * (static_cast<float>(targets[i]) - by_row[i]);
  }
  Lanes progress = Lanes::Zero();
  for (const Index c : active) {
    const Design& design = designs_[c];
    Block& block = blocks[c];
    design.gather<true>(summed_by_text(c, kept), block.diagonal);
    design.gather(summed_by_text(c, by_row), block.residual);
    block.penalties.resize(design.features()), block.direction.resize(design.features());
    for (Index f = 0; f < design.features(); ++f) {
      block.penalties[f] = ridges[c] / design.priors[f];
      block.diagonal[f] = 1 / (block.diagonal[f] + block.penalties[f]);
      block.residual[f] -= block.penalties[f] * block.weights[f];
      block.direction[f] = block.diagonal[f] * block.residual[f];
      progress += block.direction[f] * block.residual[f];
    }
  }

  for (int step = 0; step < kStepsInARound; ++step) {
    by_row.assign(rows_.count, Lanes::Zero());
    for (const Index c : active) add_scores(c, blocks[c].direction, by_row);
    for (Index i = 0; i < rows_.count; ++i) by_row[i] *= kept[i];
    Lanes curvature = Lanes::Constant(1e-20f), next = Lanes::Zero();
    for (const Index c : active) {
      Block& block = blocks[c];
      designs_[c].gather(summed_by_text(c, by_row), block.product);
      for (std::size_t f = 0; f < block.product.size(); ++f) {
        block.product[f] += block.penalties[f] * block.direction[f];
        curvature += block.product[f] * block.direction[f];
      }
    }
    const Lanes length = progress / curvature;
    for (const Index c : active) {
      Block& block = blocks[c];
      for (std::size_t f = 0; f < block.product.size(); ++f) {
        block.weights[f] += length * block.direction[f];
        block.residual[f] -= length * block.product[f];
        next += block.diagonal[f] * block.residual[f].square();
      }
    }
    if ((next < 1e-10f).all()) return;
    const Lanes turn = next / (std::exchange(progress, next) + 1e-20f);
    for (const Index c : active) {
      Block& block = blocks[c];
      for (std::size_t f = 0; f < block.product.size(); ++f) {
        block.direction[f] = block.diagonal[f] * block.residual[f] + turn * block.direction[f];
      }
    }
  }
}

// The regression of one target.
struct Regression {
  const FoldedRows& rows;
  const double* targets;
  Additive additive;
  std::vector<FoldSolver> solvers;
  std::vector<double> weights, leftover;    // of the rows; the second is what words should explain
  std::vector<std::vector<double>> scores;  // of each column, out of fold
  std::vector<double> stiffness, evidence;  // of each column: its ridge over the noise, and a t
  double noise = 1;

  Regression(const std::vector<Design>& designs, const FoldedRows& rows,
             const std::vector<Factor>& others, const double* targets)
      : rows(rows),
        targets(targets),
        additive(others, rows.count),
        weights(rows.weights, rows.weights + rows.count),
        leftover(rows.count),
        scores(designs.size(), std::vector<double>(rows.count)),
        stiffness(designs.size(), kFirstStiffness),
        evidence(designs.size()) {
    for (Index solver = 0; solver < kSolvers; ++solver)
      solvers.emplace_back(designs, rows, solver * kLanes);
  }

  std::vector<double> ridges() const {
    std::vector<double> values = stiffness;
    for (double& value : values) value *= noise;
    return values;
  }

  // Learns from the scores out of fold, for the next round.
  void review(const std::vector<Index>& active, bool robust) {
    std::vector<double> words(rows.count), work(rows.count);
    for (const Index c : active) {
      for (Index i = 0; i < rows.count; ++i) words[i] += scores[c][i];
    }
    if (robust) {
      for (Index i = 0; i < rows.count; ++i) work[i] = words[i] + additive.fitted()[i];
      weights = sound_weights(rows, targets, work.data());
    }
    for (Index i = 0; i < rows.count; ++i) work[i] = targets[i] - words[i];
    additive.improve(work.data(), weights.data(), 2);

    double weight = 1e-300, squares = 0;
    for (Index i = 0; i < rows.count; ++i) {
      leftover[i] = targets[i] - additive.fitted()[i];
      work[i] = leftover[i] - words[i];
      weight += weights[i], squares += weights[i] * work[i] * work[i];
    }
    noise = std::max(squares / weight, kLeastNoise);
    for (const Index c : active) weigh_column(c, work, weight);
  }

  // With the right ridge, what the others leave rises by 1 for each 1 of a column's score.
  void weigh_column(Index column, const std::vector<double>& misses, double weight) {
    double mean = 0, products = 0, squares = 0, spread = 0;
    for (Index i = 0; i < rows.count; ++i) mean += weights[i] * scores[column][i] / weight;
    for (Index i = 0; i < rows.count; ++i) {
      const double score = scores[column][i] - mean, weighted = weights[i] * score;
      products += weighted * (score + misses[i]), squares += weighted * score;
      spread += weighted * weighted * misses[i] * misses[i];
    }
    evidence[column] = products / std::sqrt(spread + 1e-6);
    if (squares > 1e-6) stiffness[column] /= std::pow(std::clamp(products / squares, 0.3, 2.0), 2);
  }
};

WordWeights weights_of(Design& design, Index column, const std::vector<Regression>& regressions) {
  const Index outputs = regressions.size();
  WordWeights fitted{std::move(design.vocabulary), {}, std::vector<float>(design.features())};
  fitted.weights.reserve(design.features() * kFolds * outputs);
  for (Index f = 0; f < design.features(); ++f) {
    for (Index fold = 0; fold < kFolds; ++fold) {
      for (const Regression& each : regressions) {
        const float weight = each.solvers[fold / kLanes].blocks[column].weights[f][fold % kLanes];
        fitted.weights.push_back(weight);
        fitted.effects[f] += weight * weight * design.squares[f];
      }
    }
  }
  return fitted;
}

}  // namespace

std::vector<WordWeights> fit_words(const Runtime& runtime, const FoldedRows& rows,
                                   const std::vector<TextColumn>& columns,
                                   const std::vector<Factor>& others,
                                   const std::vector<const double*>& targets, bool robust) {
  const Index count = columns.size(), outputs = targets.size();
  const auto for_each = [&](Index tasks, Callback<void(Index)> task) {
    const int threads = runtime.threads_for(tasks, 2e3 * rows.count * count * outputs);
    runtime.run(threads, tasks, [&](Index at, int) { task(at); });
  };
  std::vector<Design> designs(count);
  for_each(count, [&](Index c) { designs[c] = Design(columns[c], rows.count); });
  std::vector<Index> active;
  for (Index c = 0; c < count; ++c) {
    if (designs[c].features() > 0) active.push_back(c);
  }
  const auto is_phrases = [](const Design& each) { return each.vocabulary.related >= kRelated; };
  if (std::none_of(designs.begin(), designs.end(), is_phrases))
    return std::vector<WordWeights>(count);

  std::vector<Regression> regressions;
  for (const double* each : targets) regressions.emplace_back(designs, rows, others, each);
  for_each(outputs, [&](Index k) { regressions[k].review(active, false); });
  for (int round = 0; round < kRounds && !active.empty(); ++round) {
    for_each(outputs * kSolvers, [&](Index task) {
      Regression& each = regressions[task / kSolvers];
      FoldSolver& solver = each.solvers[task % kSolvers];
      solver.improve(active, each.ridges(), each.leftover, each.weights);
      for (const Index c : active) solver.score_left_out(c, each.scores[c]);
    });
    for_each(outputs, [&](Index k) { regressions[k].review(active, robust); });
    const double needed = round == 0 ? kFirstEvidence : kEvidence;
    const auto says_nothing = [&](Index c) {
      return std::all_of(regressions.begin(), regressions.end(),
                         [&](const Regression& each) { return !(each.evidence[c] > needed); });
    };
    active.erase(std::remove_if(active.begin(), active.end(), says_nothing), active.end());
  }

  std::vector<WordWeights> fitted(count);
  for (const Index c : active) fitted[c] = weights_of(designs[c], c, regressions);
  return fitted;
}

}  // namespace robustelm

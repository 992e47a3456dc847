#include "words/vocabulary.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace robustelm {
namespace {

constexpr Index kMostWords = 1 << 15, kMostPairs = 1 << 15;
constexpr Index kFewestRows = 2, kFewestRowsOfMeasure = 8;
// A feature that nearly every text has tells none apart; nor do numbers that nearly never recur,
// which may be running ids.
constexpr double kNearlyAll = 0.9;

std::uint64_t pair_key(std::uint64_t first, std::uint64_t second) { return first << 32 | second; }

// In how many texts and rows each of some features occurs.
struct Tally {
  struct Count {
    Index texts = 0, rows = 0, latest = -1;
  };
  KeyIndex index;
  std::vector<Count> counts;

  std::int32_t add(std::uint64_t key, Index text, Index rows) {
    const std::size_t number = index.add(key);
    if (number == counts.size()) counts.emplace_back();
    Count& count = counts[number];
    if (count.latest != text) count = {count.texts + 1, count.rows + rows, text};
    return number;
  }

  // The fewest rows that a feature needs, if at most so many are to be kept.
  Index threshold(Index most) const {
    std::vector<Index> rows;
    for (const Count& count : counts) rows.push_back(count.rows);
    if (static_cast<Index>(rows.size()) <= most) return kFewestRows;
    std::nth_element(rows.begin(), rows.begin() + most, rows.end(), std::greater<>());
    return std::max(rows[most] + 1, kFewestRows);
  }
};

struct MeasureTally {
  Index rows = 0, distinct = 0;
  double low = kInfinity, sum = 0, high = -kInfinity;
};

// The texts as numbers of their distinct words.
struct Corpus {
  Tally words;
  std::vector<std::u32string> spellings;
  std::vector<double> magnitudes;  // -1 for a word that is no number
  std::vector<std::int32_t> sequence;
  std::vector<Index> ends;

  Corpus(const Alphabet& alphabet, const std::vector<Text>& texts, const std::vector<Index>& rows) {
    Splitter splitter(alphabet);
    for (std::size_t text = 0; text < texts.size(); ++text) {
      for (const Word& word : splitter.split(texts[text])) {
        sequence.push_back(words.add(word.key, text, rows[text]));
        if (spellings.size() == words.counts.size()) continue;
        spellings.push_back(word.spelling());
        magnitudes.push_back(word.is_number() ? word.magnitude() : -1);
      }
      ends.push_back(sequence.size());
    }
  }
};

}  // namespace

Vocabulary learn_vocabulary(const Alphabet& alphabet, const std::vector<Text>& texts,
                            const std::vector<Index>& rows) {
  Corpus corpus(alphabet, texts, rows);
  Vocabulary vocabulary;
  std::vector<std::int32_t> kept(corpus.spellings.size(), -1);
  std::vector<bool> is_shared(kept.size());
  const Index word_rows = corpus.words.threshold(kMostWords);
  for (std::size_t word = 0; word < kept.size(); ++word) {
    const Tally::Count& count = corpus.words.counts[word];
    if (count.rows < word_rows) continue;
    kept[word] = vocabulary.words.size();
    is_shared[word] = count.texts > 1 && count.texts < kNearlyAll * texts.size();
    vocabulary.words.push_back(std::move(corpus.spellings[word]));
  }

  Tally pairs;
  std::vector<std::array<std::int32_t, 2>> all_pairs;
  std::vector<MeasureTally> measures(2 * vocabulary.words.size());
  KeyIndex measured;
  Index measured_count = 0;
  for (Index text = 0, at = 0; text < static_cast<Index>(texts.size()); ++text) {
    const auto first_word = corpus.sequence.begin();
    vocabulary.related += std::any_of(first_word + at, first_word + corpus.ends[text],
                                      [&](std::int32_t word) { return is_shared[word]; });
    for (++at; at < corpus.ends[text]; ++at) {
      const std::int32_t first = corpus.sequence[at - 1], second = corpus.sequence[at];
      if (kept[first] >= 0 && kept[second] >= 0) {
        pairs.add(pair_key(first, second), text, rows[text]);
        if (all_pairs.size() < pairs.counts.size())
          all_pairs.push_back({kept[first], kept[second]});
      }
      const bool word_follows = corpus.magnitudes[first] >= 0;
      const std::int32_t word = word_follows ? second : first,
                         number = word_follows ? first : second;
      if (kept[word] < 0 || corpus.magnitudes[word] >= 0 || corpus.magnitudes[number] < 0) continue;
      const double magnitude = corpus.magnitudes[number];
      MeasureTally& tally = measures[2 * kept[word] + word_follows];
      if (measured.add(pair_key(first, second)) == measured_count)
        ++measured_count, ++tally.distinct;
      tally.rows += rows[text], tally.sum += rows[text] * magnitude;
      tally.low = std::min(tally.low, magnitude), tally.high = std::max(tally.high, magnitude);
    }
  }

  vocabulary.related /= texts.size();

  const Index pair_rows = pairs.threshold(kMostPairs);
  for (std::size_t pair = 0; pair < all_pairs.size(); ++pair) {
    if (pairs.counts[pair].rows >= pair_rows) vocabulary.pairs.push_back(all_pairs[pair]);
  }
  for (std::size_t at = 0; at < measures.size(); ++at) {
    const auto [count, distinct, low, sum, high] = measures[at];
    if (count < kFewestRowsOfMeasure || distinct < 3 || distinct > kNearlyAll * count) continue;
    const bool word_follows = at % 2;
    vocabulary.measures.push_back({static_cast<std::int32_t>(at / 2), word_follows, low,
                                   std::nearbyint(1024 * sum / count) / 1024, high});
    // "16 GB" is an amount, where "shop 16" may be only a name.
    if (word_follows)
      vocabulary.related = std::max(vocabulary.related, 1.0 * distinct / texts.size());
  }
  return vocabulary.related > 0 ? vocabulary : Vocabulary{};
}

FeatureIndex::FeatureIndex(const Vocabulary& vocabulary)
    : measure_of_(2 * vocabulary.words.size(), -1),
      measures_(vocabulary.measures),
      first_pair_(vocabulary.words.size()),
      first_measure_(first_pair_ + vocabulary.pairs.size()) {
  for (const std::u32string& word : vocabulary.words) words_.add(word_key(word));
  for (const auto& [first, second] : vocabulary.pairs) pairs_.add(pair_key(first, second));
  for (std::size_t at = 0; at < measures_.size(); ++at) {
    measure_of_[2 * measures_[at].word + measures_[at].word_follows] = at;
  }
}

FeatureReader::FeatureReader(const Alphabet& alphabet, const FeatureIndex& index)
    : index_(index), splitter_(alphabet), seen_(index.first_measure_ + 1) {
  seen_[0] = true;  // the place of -1, which is no feature
}

void FeatureReader::add_measure(std::int32_t word, bool word_follows, const Word& number) {
  const std::int32_t at = word < 0 ? -1 : index_.measure_of_[2 * word + word_follows];
  if (at < 0) return;
  const Measure& measure = index_.measures_[at];
  const double magnitude = std::min(std::max(number.magnitude(), measure.low), measure.high);
  features_.measures.push_back(
      {index_.first_measure_ + at, static_cast<float>(magnitude - measure.centre)});
}

const FeatureReader::Features& FeatureReader::read(Text text) {
  const std::vector<Word>& words = splitter_.split(text);
  std::vector<std::int32_t>& present = features_.present;
  present.resize(2 * words.size());
  features_.measures.clear();
  // The tables outgrow the nearest caches, so each loop asks for what the next one reads.
  numbers_.resize(words.size());
  std::int32_t *numbers = numbers_.data(), *out = present.data(), before = -1;
  for (const Word& word : words) index_.words_.expect(word.key);
  for (std::size_t at = 0; at < words.size(); ++at) {
    numbers[at] = index_.words_.find(words[at].key);
    index_.pairs_.expect(pair_key(std::exchange(before, numbers[at]), numbers[at]));
  }
  Index count = 0;
  const auto note = [&, seen = seen_.data() + 1](std::int32_t feature) {
    out[count] = feature;
    count += !std::exchange(seen[feature], true);
  };
  note(numbers[0]);
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::int32_t pair = index_.pairs_.find(pair_key(numbers[at - 1], numbers[at]));
    note(numbers[at]);
    note(pair < 0 ? -1 : index_.first_pair_ + pair);
    if (words[at].is_number()) add_measure(numbers[at - 1], false, words[at]);
    if (words[at - 1].is_number()) add_measure(numbers[at], true, words[at - 1]);
  }
  present.resize(count);
  for (const std::int32_t feature : present) seen_[feature + 1] = false;
  features_.scale = 1 / std::sqrt(std::sqrt(static_cast<double>(std::max<Index>(count, 1))));
  return features_;
}

}  // namespace robustelm

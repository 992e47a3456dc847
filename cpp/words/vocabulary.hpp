// The features of a text: its words, its pairs of adjacent words, and its measures.
#pragma once

#include "words/alphabet.hpp"
#include "words/key_index.hpp"

namespace robustelm {

// A number beside a word, as in "16 GB" or "size 42". Its value is the number's magnitude.
struct Measure {
  std::int32_t word;
  bool word_follows;
  double low, centre, high;  // of the magnitudes in training
};

// Features are numbered through the words, then the pairs, then the measures.
struct Vocabulary {
  std::vector<std::u32string> words;
  std::vector<std::array<std::int32_t, 2>> pairs;
  std::vector<Measure> measures;
  double related =
      0;  // the share of the training texts that have a word in common with some others

  Index size() const { return words.size() + pairs.size() + measures.size(); }
};

// The features that recur in some distinct texts, each of which fills so many `rows`. There are
// none unless some texts have words in common that others lack: the words then only name levels.
Vocabulary learn_vocabulary(const Alphabet& alphabet, const std::vector<Text>& texts,
                            const std::vector<Index>& rows);

class FeatureIndex {
 public:
  explicit FeatureIndex(const Vocabulary& vocabulary);

 private:
  friend class FeatureReader;
  KeyIndex words_, pairs_;
  std::vector<std::int32_t> measure_of_;  // for each word, with a number after it and before it
  std::vector<Measure> measures_;
  std::int32_t first_pair_, first_measure_;
};

struct Feature {
  std::int32_t number;
  float value;
};

// One thread's room for reading features.
class FeatureReader {
 public:
  FeatureReader(const Alphabet& alphabet, const FeatureIndex& index);

  // A text's score is `scale` times the sum of the weights of what is `present`, plus the weight of
  // each of its `measures` times the value.
  struct Features {
    std::vector<std::int32_t> present;  // each once
    std::vector<Feature> measures;
    double scale;  // the number present, to the power of -1/4
  };

  // Valid until the next call.
  const Features& read(Text text);

 private:
  void add_measure(std::int32_t word, bool word_follows, const Word& number);

  const FeatureIndex& index_;
  Splitter splitter_;
  std::vector<std::uint8_t> seen_;
  std::vector<std::int32_t> numbers_;  // of a text's words
  Features features_;
};

}  // namespace robustelm

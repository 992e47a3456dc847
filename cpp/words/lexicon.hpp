// Scoring texts by the weights of their features.
#pragma once

#include "runtime/runtime.hpp"
#include "words/vocabulary.hpp"

namespace robustelm {

class Lexicon {
 public:
  // `weights` has a row of `outputs` values for each feature.
  Lexicon(Alphabet alphabet, const Vocabulary& vocabulary, std::vector<float> weights,
          Index outputs);

  Index outputs() const { return outputs_; }

  // Writes a row of scores for each text. With `choices`, the outputs are in groups of `width`, and
  // only the chosen group of each text is written.
  void score(const Runtime& runtime, const std::vector<Text>& texts, double* out,
             const std::uint8_t* choices = nullptr, Index width = 0) const;

 private:
  Alphabet alphabet_;
  FeatureIndex index_;
  std::vector<float> weights_;
  Index outputs_;
};

// Roughly the work of reading them.
double reading_flops(const std::vector<Text>& texts);

}  // namespace robustelm

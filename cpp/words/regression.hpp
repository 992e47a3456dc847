// What the words of a table's text columns say of its targets.
//
// One ridge regression takes the features of all text columns, beside an additive fit of the other
// columns. It is solved with each fold left out, by conjugate gradients. Between rounds, what it
// predicts of the rows left out sets each column's ridge and each row's probability of being sound.
#pragma once

#include "encoding/rows.hpp"
#include "words/vocabulary.hpp"

namespace robustelm {

struct TextColumn {
  Alphabet alphabet;
  std::vector<Text> texts;    // distinct ones
  const std::int32_t* codes;  // each row's text
};

struct WordWeights {
  Vocabulary vocabulary;       // empty if the words say nothing
  std::vector<float> weights;  // features x kFolds x outputs, each with that fold left out
  std::vector<float> effects;  // for each feature, about how much it moves the rows in all
};

// Each of the `targets` should be about standard. Unless they are `robust`, all are believed.
std::vector<WordWeights> fit_words(const Runtime& runtime, const FoldedRows& rows,
                                   const std::vector<TextColumn>& columns,
                                   const std::vector<Factor>& others,
                                   const std::vector<const double*>& targets, bool robust);

}  // namespace robustelm

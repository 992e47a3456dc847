#include "bindings/encoding_rows.hpp"
#include "words/lexicon.hpp"
#include "words/regression.hpp"

namespace robustelm::bindings {
namespace {

using WordFloats = py::array_t<float, kPlainArray>;

// Views of a tuple's strings, which can't change while the tuple lives.
std::vector<Text> to_texts(const py::tuple& strings) {
  std::vector<Text> texts;
  texts.reserve(strings.size());
  for (const py::handle each : strings) {
    PyObject* string = each.ptr();
    // Asking for the length also brings a string of an old layout into the present one.
    require(PyUnicode_Check(string) && PyUnicode_GetLength(string) >= 0, "a text is no str");
    texts.push_back({PyUnicode_DATA(string), PyUnicode_GET_LENGTH(string),
                     static_cast<int>(PyUnicode_KIND(string))});
  }
  return texts;
}

// From (characters, spellings).
Alphabet to_alphabet(py::handle alphabet) {
  const auto fields = alphabet.cast<py::tuple>();
  const auto characters = fields[0].cast<FactorCodes>(), spellings = fields[1].cast<FactorCodes>();
  require(spellings.size() == kLongestSpelling * characters.size() &&
              all_within(characters, 0, 0x10ffff) && all_within(spellings, 0, 4 * 0x10ffff + 3),
          "the alphabet is out of range");
  return {characters.data(), spellings.data(), characters.size()};
}

// From (words, pairs, measures), where a measure is a row of the fields of Measure.
Vocabulary to_vocabulary(const py::tuple& fields) {
  Vocabulary vocabulary;
  for (const py::handle word : fields[0]) vocabulary.words.push_back(word.cast<std::u32string>());
  const double words = vocabulary.words.size();
  const auto pairs = fields[1].cast<FactorCodes>();
  const auto measures = fields[2].cast<Doubles>();
  require(all_within(pairs, 0, words - 1), "a pair has no such word");
  for (Index at = 0; at + 2 <= pairs.size(); at += 2) {
    vocabulary.pairs.push_back({pairs.data()[at], pairs.data()[at + 1]});
  }
  for (Index at = 0; at + 5 <= measures.size(); at += 5) {
    const double* row = measures.data() + at;
    require(row[0] >= 0 && row[0] < words, "a measure has no such word");
    vocabulary.measures.push_back(
        {static_cast<std::int32_t>(row[0]), row[1] != 0, row[2], row[3], row[4]});
  }
  return vocabulary;
}

py::tuple from_vocabulary(const Vocabulary& vocabulary) {
  py::list words;
  for (const std::u32string& word : vocabulary.words) {
    words.append(py::reinterpret_steal<py::object>(
        PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, word.data(), word.size())));
  }
  FactorCodes pairs({static_cast<Index>(vocabulary.pairs.size()), Index{2}});
  std::int32_t* word = pairs.mutable_data();
  for (const auto& pair : vocabulary.pairs) word = std::copy(pair.begin(), pair.end(), word);
  Matrix measures(vocabulary.measures.size(), 5);
  double* out = measures.data();
  for (const Measure& each : vocabulary.measures) {
    for (const double field :
         {1.0 * each.word, 1.0 * each.word_follows, each.low, each.centre, each.high}) {
      *out++ = field;
    }
  }
  return py::make_tuple(py::tuple(words), pairs, to_array(std::move(measures)));
}

Lexicon make_lexicon(py::handle alphabet, const py::tuple& fields, const WordFloats& weights) {
  const Vocabulary vocabulary = to_vocabulary(fields);
  require(weights.ndim() == 2 && weights.shape(0) == vocabulary.size(),
          "the weights don't match the words");
  return {to_alphabet(alphabet),
          vocabulary,
          {weights.data(), weights.data() + weights.size()},
          weights.shape(1)};
}

py::array score_texts(const Lexicon& lexicon, const py::tuple& strings, py::handle folds,
                      int threads) {
  const std::vector<Text> texts = to_texts(strings);
  const Index count = texts.size(), width = lexicon.outputs() / (folds.is_none() ? 1 : kFolds);
  const SmallCodes chosen = folds.is_none() ? SmallCodes(0) : folds.cast<SmallCodes>();
  require(folds.is_none() || (chosen.size() == count && all_within(chosen, 0, kFolds - 1)),
          "the folds don't match the texts");
  Doubles scores({count, width});
  const auto work = [&, out = scores.mutable_data(),
                     choices = folds.is_none() ? nullptr : chosen.data()](const Runtime& runtime) {
    lexicon.score(runtime, texts, out, choices, width);
  };
  without_gil_if_long(threads, work, reading_flops(texts));
  return scores;
}

// Each column is (alphabet, texts, factor).
py::list weights_of_words(const SmallCodes& folds, const Doubles& weights, const py::list& columns,
                          const py::list& others, const Doubles& targets, bool robust,
                          int threads) {
  const FoldedRows rows = to_folded_rows(folds, weights);
  std::vector<TextColumn> texts;
  for (const py::handle column : columns) {
    const auto fields = column.cast<py::tuple>();
    const Factor factor = to_factor(fields[2], rows);
    require(py::isinstance<py::tuple>(fields[1]), "the texts are no tuple");
    texts.push_back({to_alphabet(fields[0]), to_texts(fields[1]), factor.codes});
    require(factor.levels == static_cast<Index>(texts.back().texts.size()), "a row has no text");
  }
  const std::vector<Factor> factors = to_factors(others, rows);
  const std::vector<const double*> series = to_series(targets, rows);
  py::list results;
  for (const WordWeights& each : without_gil(threads, [&](const Runtime& runtime) {
         return fit_words(runtime, rows, texts, factors, series, robust);
       })) {
    results.append(py::make_tuple(from_vocabulary(each.vocabulary),
                                  WordFloats(each.weights.size(), each.weights.data()),
                                  WordFloats(each.effects.size(), each.effects.data())));
  }
  return results;
}

}  // namespace

void bind_words(py::module_& module) {
  module.attr("longest_word") = kLongestWord;
  module.def("fit_words", weights_of_words);
  py::class_<Lexicon>(module, "Lexicon", py::module_local())
      .def(py::init(&make_lexicon))
      .def("score", score_texts);
}

}  // namespace robustelm::bindings

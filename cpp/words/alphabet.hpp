// Splitting text into words. _io/onnx_words.py does the same in a graph.
//
// Each character is first replaced by its plain spelling. A word is then a run of letters, a run of
// digits with their decimal points, or one character of a script that has no spaces.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/scalars.hpp"

namespace robustelm {

// Borrowed code points of 1, 2 or 4 bytes each.
struct Text {
  const void* data;
  Index length;
  int width;
};

// A character times 4, plus its kind. 0 is no character.
using Symbol = std::uint32_t;
enum SymbolKind : Symbol { kSeparator, kLetter, kDigit, kAlone };

inline constexpr Index kLongestSpelling = 3;
inline constexpr Index kLongestWord = 24;  // further characters are ignored

struct Word {
  std::uint64_t key;
  const Symbol* symbols;
  int length;

  bool is_number() const { return length > 0 && symbols[0] % 4 == kDigit; }
  // log(1 + the number), to the nearest 1/1024, so that any machine gives the same.
  double magnitude() const;
  std::u32string spelling() const;
};

// The key of the word of that spelling.
std::uint64_t word_key(const std::u32string& spelling);

class Alphabet {
 public:
  // `spellings` has kLongestSpelling symbols for each character. Any other character separates.
  Alphabet(const std::int32_t* characters, const std::int32_t* spellings, Index count);

 private:
  friend class Splitter;
  struct Entry {
    std::array<Symbol, kLongestSpelling> symbols;
    std::uint32_t count;
  };
  std::vector<Entry> entries_;  // by character; the last is for all others
};

// One thread's room for splitting.
class Splitter {
 public:
  explicit Splitter(const Alphabet& alphabet) : alphabet_(alphabet) {}

  // Valid until the next call. A text without words has one of no characters.
  const std::vector<Word>& split(Text text);

 private:
  template <class Character>
  Symbol* spell(const Character* characters, Index length);

  const Alphabet& alphabet_;
  std::vector<Symbol> symbols_;
  std::vector<Word> words_;
};

}  // namespace robustelm

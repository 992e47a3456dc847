#include "words/alphabet.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace robustelm {
namespace {

constexpr Symbol kSpace = ' ' * 4, kPoint = '.' * 4;

std::uint64_t extended(std::uint64_t key, Symbol character) {
  return ((key << 23 | key >> 41) + character) * 0x9e3779b97f4a7c15;
}

}  // namespace

double Word::magnitude() const {
  double value = 0, place = 1;
  bool whole = true;
  for (int k = 0; k < length; ++k) {
    const double digit = symbols[k] == kPoint ? 0 : static_cast<double>(symbols[k] / 4) - '0';
    if (whole && symbols[k] == kPoint) {
      whole = false;
    } else {
      value = whole ? 10 * value + digit : value + digit * (place /= 10);
    }
  }
  return std::nearbyint(1024 * std::log(1 + std::max(value, 0.0))) / 1024;
}

std::u32string Word::spelling() const {
  std::u32string characters;
  for (int k = 0; k < length; ++k) characters.push_back(symbols[k] / 4);
  return characters;
}

std::uint64_t word_key(const std::u32string& spelling) {
  std::uint64_t key = 1;
  for (const char32_t character : spelling) key = extended(key, character);
  return key;
}

Alphabet::Alphabet(const std::int32_t* characters, const std::int32_t* spellings, Index count) {
  const Index largest = count == 0 ? 0 : *std::max_element(characters, characters + count);
  entries_.assign(largest + 2, {{kSpace}, 1});
  for (Index at = 0; at < count; ++at) {
    Entry& entry = entries_[characters[at]] = {};
    for (Index k = 0; k < kLongestSpelling; ++k) {
      if (const Symbol symbol = spellings[at * kLongestSpelling + k]) {
        entry.symbols[entry.count++] = symbol;
      }
    }
  }
}

template <class Character>
Symbol* Splitter::spell(const Character* characters, Index length) {
  const Alphabet::Entry* entries = alphabet_.entries_.data();
  const std::size_t other = alphabet_.entries_.size() - 1;
  Symbol* out = symbols_.data();
  for (Index k = 0; k < length; ++k) {
    const Alphabet::Entry& entry = entries[std::min<std::size_t>(characters[k], other)];
    std::memcpy(out, &entry, sizeof entry);
    out += entry.count;
  }
  return out;
}

const std::vector<Word>& Splitter::split(Text text) {
  symbols_.resize(std::max<std::size_t>(symbols_.size(), kLongestSpelling * text.length + 2));
  Symbol* end = text.width == 1 ? spell(static_cast<const std::uint8_t*>(text.data), text.length)
                : text.width == 2
                    ? spell(static_cast<const std::uint16_t*>(text.data), text.length)
                    : spell(static_cast<const std::uint32_t*>(text.data), text.length);
  *end = kSpace;

  words_.clear();
  for (const Symbol* at = symbols_.data(); at < end;) {
    const Symbol *first = at++, kind = *first % 4;
    if (kind == kSeparator) continue;
    std::uint64_t key = extended(1, *first / 4);
    if (kind != kAlone) {
      for (; *at % 4 == kind || (kind == kDigit && *at == kPoint && at[1] % 4 == kDigit); ++at) {
        if (at - first < kLongestWord) key = extended(key, *at / 4);
      }
    }
    words_.push_back({key, first, static_cast<int>(std::min(at - first, kLongestWord))});
  }
  if (words_.empty()) words_.push_back({word_key({}), nullptr, 0});
  return words_;
}

}  // namespace robustelm

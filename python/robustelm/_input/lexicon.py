"""What a model knows of the words of one column, and how it scores a text."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.alphabet import Alphabet
from robustelm._input.arrays import Names, column_label
from robustelm._input.frame import Frame
from robustelm._support.lazy import lazy
from robustelm._support.state import Reader, State
from robustelm._types import Array

if TYPE_CHECKING:
    from robustelm import _core

LONGEST_TEXT = 1_000_000
# ONNX has no missing text. These are the empty string, and what str() makes of the usual gaps.
MISSING_TEXTS = ("", "None", "nan", "<NA>", "NaT", "<missing>")
_BLANK = dict.fromkeys(MISSING_TEXTS, "")


def length_error(row: int, at: int, names: Names, length: int) -> ValueError:
    """Return the error for a text that is too long to be read."""
    return ValueError(
        f"X's {column_label(at, names)} has a text of {length:,} characters at row {row}, and "
        f"words are read from at most {LONGEST_TEXT:,}; shorten it, or leave the column out"
    )


def readable(text: str) -> str:
    """Return the text whose words are read in place of this one."""
    return _BLANK.get(text, text)


class Texts(NamedTuple):
    """A column's texts as their words are read. A gap is an empty text."""

    distinct: tuple[str, ...]
    codes: Array  # each row's position in them

    @classmethod
    def of(cls, frame: Frame, at: int, names: Names) -> Texts:
        """Read a column of text, or raise if a text is too long."""
        levels, codes = frame.levels[at], frame.codes(at) + 1
        texts = cls(("", *levels), codes)
        if len(levels) > len(codes):
            texts = texts.take(np.arange(len(codes)))
        lengths = np.fromiter(map(len, texts.distinct), np.intp, len(texts.distinct))
        if (long := lengths[texts.codes] > LONGEST_TEXT).any():
            row = int(long.argmax())
            raise length_error(row, at, names, lengths[texts.codes[row]])
        short = np.flatnonzero(lengths <= max(map(len, MISSING_TEXTS)))[1:].tolist()
        if any(texts.distinct[code] in _BLANK for code in short):
            return cls(tuple(map(readable, texts.distinct)), texts.codes)
        return texts

    def take(self, rows: Array) -> Texts:
        """Return those of some rows, in the order in which they occur, which no library changes."""
        used, firsts, codes = np.unique(self.codes[rows], return_index=True, return_inverse=True)
        order = np.argsort(firsts)
        distinct = tuple(map(self.distinct.__getitem__, used[order].tolist()))
        return Texts(distinct, np.argsort(order)[codes])


class Vocabulary(NamedTuple):
    """The features of a text, as in cpp/words/vocabulary.hpp."""

    words: tuple[str, ...]
    pairs: Array  # (pairs, 2), int32: positions in the words
    measures: Array  # (measures, 5): a word, whether it follows the number, low, centre and high

    @property
    def size(self) -> int:
        """The number of features."""
        return len(self.words) + len(self.pairs) + len(self.measures)

    def name_of(self, feature: int) -> str:
        """Return a feature as text, in which # stands for any number."""
        words, pair = self.words, feature - len(self.words)
        if pair < 0:
            return words[feature]
        if pair < len(self.pairs):
            return " ".join(words[word] for word in self.pairs[pair])
        word, follows = self.measures[pair - len(self.pairs), :2]
        return f"# {words[int(word)]}" if follows else f"{words[int(word)]} #"

    @classmethod
    def from_state(cls, reader: Reader) -> Vocabulary:
        """Return the vocabulary that was saved."""
        words = tuple(reader.items("words", str))
        reader.require(len(set(words)) == len(words), "words", "has a word twice")
        pairs = reader.array("pairs", None, 2, dtype=np.int32)
        reader.require(len(np.unique(pairs, axis=0)) == len(pairs), "pairs", "has a pair twice")
        measures = reader.array("measures", None, 5, dtype=float)
        for name, positions in (("pairs", pairs), ("measures", measures[:, 0])):
            reader.require(((positions >= 0) & (positions < len(words))).all(), name)
        return cls(words, pairs, measures)


@dataclass(frozen=True, eq=False, repr=False)
class Lexicon:
    """The weights of one column's features. Its scores are the column's terms of `Step.WORDS`."""

    alphabet: Alphabet
    vocabulary: Vocabulary
    weights: Array  # (features, scores), float32
    # (scores, terms): what an unseen level's scores add to the column's first terms. Those would
    # otherwise say that the level is average, whatever its words say.
    loadings: Array

    def scores(self, texts: tuple[str, ...], threads: int) -> Array:
        """Return a row of scores for each text."""
        return self._reader.score(texts, None, threads)

    @lazy
    def _reader(self) -> _core.Lexicon:
        return _native.core.Lexicon(self.alphabet, self.vocabulary, self.weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, tuple(getattr(self, field.name) for field in fields(self))

    def state(self) -> State:
        """Return what is saved."""
        return {
            **self.alphabet._asdict(),
            **self.vocabulary._asdict(),
            "words": list(self.vocabulary.words),
            "weights": self.weights,
            "loadings": self.loadings,
        }

    @classmethod
    def from_state(cls, reader: Reader, scores: int, lookups: int) -> Lexicon:
        """Return the lexicon of a column that has so many terms of each of the two kinds."""
        vocabulary = Vocabulary.from_state(reader)
        weights = reader.array("weights", vocabulary.size, scores, dtype=np.float32)
        loadings = reader.array("loadings", scores, None, dtype=float)
        reader.require(scores > 0 and loadings.shape[1] <= lookups, "loadings")
        return cls(Alphabet.from_state(reader), vocabulary, weights, loadings)

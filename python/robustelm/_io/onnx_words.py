"""The scores of a column's words as nodes of an ONNX graph. They follow cpp/words.

Standard ONNX can't take a string apart, so ONNX Runtime's Tokenizer gives the characters. All else
is arithmetic on their codes, one text at a time, so that a long text costs no other anything.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.alphabet import ALONE, DIGIT, POINT, SEPARATOR, SPACE, Alphabet
from robustelm._input.lexicon import MISSING_TEXTS, Lexicon
from robustelm._types import FLOAT64, Array

if TYPE_CHECKING:
    from robustelm._io.onnx import Graph

_LONGEST = _native.core.longest_word
_END = np.iinfo(np.int64).max


def _ints(values: Any) -> Array:
    return np.asarray(values, np.int64)


def _part(graph: Graph, values: str, start: int, end: int = _END) -> str:
    return graph.add("Slice", values, _ints([start]), _ints([end]))


def _joined(graph: Graph, *parts: Any) -> str:
    return graph.add("Concat", *parts, axis=0)


def _is(graph: Graph, values: str, number: int) -> str:
    return graph.add("Equal", values, _ints(number))


def _found(graph: Graph, values: str, keys: Any, first: int, otherwise: int) -> str:
    """Number the values by their place among the keys, from `first` on. There may be no keys."""
    results = [*range(first, first + len(keys)), otherwise]
    return graph.looked_up(values, np.append(_ints(keys), _ints(-1)), results, otherwise)


def _symbols(graph: Graph, text: str, alphabet: Alphabet) -> str:
    """Return a text's symbols, with enough spaces on both sides that no word reaches an end."""
    characters = graph.add(
        "Tokenizer",
        text,
        domain="com.microsoft",
        separators=[""],
        mark=0,
        mincharnum=1,
        pad_value=" ",
    )
    known = np.array(list(map(chr, alphabet.characters.tolist())), object)
    places = graph.looked_up(characters, known, range(len(known)), len(known))
    spelled = graph.add("Gather", _ints([*alphabet.spellings, [SPACE, 0, 0]]), places)
    spelled = graph.add("Reshape", spelled, _ints([-1]))
    spelled = _joined(graph, _ints([SPACE] * 2), spelled, _ints([SPACE] * (_LONGEST + 1)))
    return graph.add("Compress", spelled, graph.cast(spelled, bool))


def _words(graph: Graph, padded: str) -> str:
    """Return a row of symbols for each word, filled up with zeros. There is at least one row."""
    kinds = graph.add("Mod", padded, _ints(4))
    symbols, is_digit = _part(graph, padded, 1, -1), _is(graph, kinds, DIGIT)
    between = graph.add("And", _part(graph, is_digit, 0, -2), _part(graph, is_digit, 2))
    is_decimal = graph.add("And", between, _is(graph, symbols, POINT))
    kinds = graph.add("Where", is_decimal, _ints(DIGIT), _part(graph, kinds, 1, -1))

    before = _joined(graph, _ints([SEPARATOR]), _part(graph, kinds, 0, -1))
    differs = graph.add("Not", graph.add("Equal", kinds, before))
    begins = graph.cast(graph.add("Or", differs, _is(graph, kinds, ALONE)), np.int64)
    runs, in_word = graph.add("CumSum", begins, _ints(0)), graph.add("Sign", kinds)
    starts = graph.add("NonZero", graph.add("Mul", begins, in_word))
    starts = graph.add("Squeeze", starts, _ints([0]))
    # A text without words has one of no characters, which begins at the first space.
    count = graph.add("Max", graph.add("Shape", starts), _ints([1]))
    starts = graph.add("Slice", _joined(graph, starts, _ints([0])), _ints([0]), count)
    starts = graph.add("Unsqueeze", starts, _ints([1]))

    places = graph.add("Add", starts, _ints(range(_LONGEST)))
    same = graph.add("Equal", graph.add("Gather", runs, places), graph.add("Gather", runs, starts))
    letters = graph.add("Gather", graph.add("Mul", symbols, in_word), places)
    return graph.add("Where", same, letters, _ints(0))


def _word_numbers(graph: Graph, words: str, known: tuple[str, ...], otherwise: int) -> str:
    """Find words by a weighted sum of their characters, which no two known ones share."""
    codes = np.array(known, f"<U{_LONGEST}").view("<u4").reshape(-1, _LONGEST).astype(np.int64)
    for seed in range(100):
        factors = np.random.RandomState(seed).randint(2**37, size=_LONGEST, dtype=np.int64)
        if len(np.unique(codes @ factors)) == len(known):
            sums = graph.add("MatMul", graph.add("Div", words, _ints(4)), factors[:, None])
            return _found(
                graph, graph.add("Reshape", sums, _ints([-1])), codes @ factors, 0, otherwise
            )
    raise ValueError("cannot export this model: two of its words can't be told apart")


class _Numbers(NamedTuple):
    is_number: str
    magnitudes: str


def _numbers(graph: Graph, words: str) -> _Numbers:
    is_digit = _is(graph, graph.add("Mod", words, _ints(4)), DIGIT)
    digits = graph.add("Sub", graph.add("Div", words, _ints(4)), _ints(ord("0")))
    digits = graph.cast(graph.add("Where", is_digit, digits, _ints(0)), FLOAT64)
    others = graph.add("CumSum", graph.cast(graph.add("Not", is_digit), np.int64), _ints(1))
    is_whole = graph.cast(_is(graph, others, 0), np.int64)
    places = graph.add("Sub", graph.add("ReduceSum", is_whole, _ints([1])), is_whole)
    places = graph.add("Add", places, _LONGEST - _ints(range(_LONGEST)))
    worth = graph.add("Gather", 10.0 ** np.arange(-_LONGEST, _LONGEST + 1), places)
    values = graph.add("ReduceSum", graph.add("Mul", digits, worth), _ints([1]), keepdims=0)
    logs = graph.add("Log", graph.add("Add", values, np.array(1.0)))
    rounded = graph.add("Round", graph.add("Mul", logs, np.array(1024.0)))
    is_number = graph.add("Gather", is_digit, _ints(0), axis=1)
    return _Numbers(is_number, graph.add("Div", rounded, np.array(1024.0)))


def _measured(graph: Graph, words: str, numbered: str, lexicon: Lexicon) -> str:
    """Return what the numbers add to the scores, by the words before and after them."""
    measures, none = lexicon.vocabulary.measures, _ints([lexicon.vocabulary.size])
    is_number, magnitudes = (_joined(graph, each, each) for each in _numbers(graph, words))
    before = _joined(graph, none, _part(graph, numbered, 0, -1))
    after = _joined(graph, _part(graph, numbered, 1), none)
    keys = _joined(
        graph,
        graph.add("Mul", before, _ints(2)),
        graph.add("Add", graph.add("Mul", after, _ints(2)), _ints(1)),
    )
    known = 2 * _ints(measures[:, 0]) + (measures[:, 1] != 0)
    found = _found(graph, keys, known, 0, len(measures))
    found = graph.add("Where", is_number, found, _ints(len(measures)))
    low, centre, high, weights = (
        graph.add("Gather", np.insert(table.astype(FLOAT64), len(table), 0, axis=0), found)
        for table in (*measures.T[2:], lexicon.weights[-len(measures) :])
    )
    values = graph.add("Sub", graph.add("Min", graph.add("Max", magnitudes, low), high), centre)
    amounts = graph.add("Mul", graph.add("Unsqueeze", values, _ints([1])), weights)
    return graph.add("ReduceSum", amounts, _ints([0]), keepdims=0)


def _scores_of_one(graph: Graph, text: str, lexicon: Lexicon) -> str:
    known, pairs, measures = lexicon.vocabulary
    none = lexicon.vocabulary.size
    words = _words(graph, _symbols(graph, text, lexicon.alphabet))
    numbered = _word_numbers(graph, words, known, none)
    following = _joined(graph, _part(graph, numbered, 1), _ints([none]))
    keys = graph.add("Add", graph.add("Mul", numbered, _ints(none + 1)), following)
    paired = _found(graph, keys, _ints(pairs) @ _ints([none + 1, 1]), len(known), none)
    present = graph.add("Unique", _joined(graph, numbered, paired))  # the last pair is none

    weights = graph.add("Gather", np.insert(lexicon.weights, none, 0, axis=0), present)
    sums = graph.add("ReduceSum", graph.cast(weights, FLOAT64), _ints([0]), keepdims=0)
    count = graph.add("Max", graph.add("Sub", graph.add("Size", present), _ints(1)), _ints(1))
    root = graph.add("Sqrt", graph.add("Sqrt", graph.cast(count, FLOAT64)))
    scores = graph.add("Mul", graph.add("Div", np.array(1.0), root), sums)
    if not len(measures):
        return scores
    return graph.add("Add", scores, _measured(graph, words, numbered, lexicon))


def word_scores(graph: Graph, texts: str, lexicon: Lexicon) -> str:
    """Return a row of float64 scores for each of the texts."""
    blanks = np.array(MISSING_TEXTS, object)
    is_blank = graph.cast(graph.looked_up(texts, blanks, [1] * len(blanks), 0), bool)
    texts = graph.add("Where", is_blank, np.array([" "], object), texts)
    width = lexicon.weights.shape[1]
    return graph.for_each(texts, width, lambda text: _scores_of_one(graph, text, lexicon))

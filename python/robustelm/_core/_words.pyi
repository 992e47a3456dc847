from collections.abc import Sequence
from typing import TypeAlias

from robustelm._core._levels import _Factor
from robustelm._types import Array

_Alphabet: TypeAlias = tuple[Array, Array]
_Vocabulary: TypeAlias = tuple[tuple[str, ...], Array, Array]

longest_word: int

class Lexicon:
    def __init__(self, alphabet: _Alphabet, vocabulary: _Vocabulary, weights: Array) -> None: ...
    def score(self, texts: tuple[str, ...], folds: Array | None, threads: int) -> Array: ...

def fit_words(
    folds: Array,
    weights: Array,
    columns: Sequence[tuple[_Alphabet, tuple[str, ...], _Factor]],
    others: Sequence[_Factor],
    targets: Array,
    robust: bool,
    threads: int,
) -> list[tuple[_Vocabulary, Array, Array]]: ...

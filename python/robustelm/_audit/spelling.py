"""Rare levels that are misspellings of common ones."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from robustelm._audit.causes import Cause
from robustelm._audit.judges import Judge
from robustelm._audit.patterns import SPELLING, Suspicion
from robustelm._audit.predictors import Rows
from robustelm._audit.sheet import Sheet
from robustelm._support.text import excerpt
from robustelm._types import Array

_RARER = 10  # a misspelling is this many times rarer than its level
_SHORTEST_WORD, _LONGEST, _MOST_COMMON = 4, 80, 2_000
_MOST_CROWDED = 0.1  # the share of common levels that may be one slip from another


def _plain(level: str) -> str:
    """Return a level without its case, accents, spaces and full stops."""
    letters = unicodedata.normalize("NFKD", level.casefold())
    words = re.sub(r"[\u0300-\u036f]|\.(?!\d)", "", letters)
    return " ".join(re.split(r"[\s_]+|(?<=\w)-(?=\w)", words)).strip()


def _shortened(text: str) -> set[str]:
    """Return the text with up to one character left out. Texts one slip apart share one."""
    return {text, *(text[:at] + text[at + 1 :] for at in range(len(text)))}


def _is_slip(typed: str, meant: str) -> bool:
    """Return whether one letter of a word was added, dropped, changed or exchanged."""
    if typed.replace(" ", "") == meant.replace(" ", ""):
        return True
    if len(ours := typed.split()) != len(theirs := meant.split()):
        return False
    pairs = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    if len(pairs) != 1 or len(pairs[0][1]) < _SHORTEST_WORD or re.search(r"\d", pairs[0][1]):
        return False
    if len(typed) != len(meant):
        return True
    changed = [at for at in range(len(typed)) if typed[at] != meant[at]]
    return changed[-1] - changed[0] <= 1 and (len(changed) == 1 or sorted(typed) == sorted(meant))


class _Dictionary:
    """Finds the common levels that are at most one slip from a text."""

    def __init__(self, plains: Sequence[str], common: Array) -> None:
        self._plains, self._index = plains, dict[str, list[int]]()
        for level in common:
            for key in _shortened(plains[level][:_LONGEST]):
                self._index.setdefault(key, []).append(int(level))

    def near(self, level: int) -> list[int]:
        plain = self._plains[level]
        found = {each for key in _shortened(plain[:_LONGEST]) for each in self._index.get(key, ())}
        return [each for each in sorted(found - {level}) if _is_slip(plain, self._plains[each])]


def _look_alikes(levels: Sequence[str], counts: Array) -> Iterator[tuple[int, int, bool]]:
    """Yield levels, the commoner ones that they resemble, and whether the letters are the same."""
    by_count = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    common = by_count[counts[by_count] >= _RARER // 2][:_MOST_COMMON]
    if not len(common):
        return
    plains = [_plain(level) for level in levels]
    dictionary = _Dictionary(plains, common)
    peers = [
        any(
            counts[each] < _RARER * counts[level] and plains[each] != plains[level] for each in near
        )
        for level in common
        if (near := [each for each in dictionary.near(level) if counts[each] >= counts[level]])
    ]
    crowded = sum(peers) > max(_MOST_CROWDED * len(common), 1)  # then the levels are codes
    for level in by_count[1:]:
        meant = max(dictionary.near(level), key=counts.__getitem__, default=level)
        same = plains[meant].replace(" ", "") == plains[level].replace(" ", "")
        if counts[meant] > counts[level] and (
            same or (not crowded and counts[meant] >= _RARER * counts[level])
        ):
            yield int(level), int(meant), same


def misspellings(sheet: Sheet, at: int, rows: Rows, judge: Judge) -> Iterator[Suspicion]:
    """Yield the levels that resemble a commoner one, unless their rows are unlike that one's."""
    levels, codes = sheet.frame.levels[at], rows.frame.codes(at)
    counts = np.bincount(sheet.frame.codes(at) + 1, minlength=len(levels) + 1)[1:]
    if not (pairs := list(islice(_look_alikes(levels, counts), _MOST_COMMON))):
        return
    meanings = np.full(len(levels) + 1, -1)
    for typed, meant, _ in pairs:
        meanings[typed] = meant
    places = np.flatnonzero(meanings[codes] >= 0)
    sound = judge.evidence(rows.take(places), meanings[codes[places]]).sound
    sums, seen = (np.bincount(codes[places], w, len(levels)) for w in (np.log(sound), None))
    for typed, meant, same in pairs:
        # The rows of a real level are alike, so they are far from so many separate witnesses.
        likeness = sums[typed] / np.sqrt(seen[typed])
        # One slip is seldom made many times, whereas a real level recurs.
        belief = likeness + (3 if same else 2.5 - np.log(seen[typed]))
        rare, common = excerpt(levels[typed]), excerpt(levels[meant])
        text = f"{{cells}} with {rare}, beside {counts[meant]:,} with {common}."
        if belief > 0 and counts[meant] >= _RARER // 2 * counts[typed]:
            yield Suspicion(SPELLING, at, np.array([typed]), text, Cause.MISSPELT, meant)
        elif same or likeness > -1:
            yield Suspicion(SPELLING, at, np.array([typed]), f"{text} They may be the same thing.")

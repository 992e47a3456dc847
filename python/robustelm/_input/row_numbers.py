"""Noticing a column that only counts the rows. In a sorted file it gives the target away."""

from __future__ import annotations

import re

import numpy as np

from robustelm._input.arrays import Names, column_label, is_sparse
from robustelm._input.frame import Frame
from robustelm._input.reading import numbers_of
from robustelm._input.values import NUMBERS
from robustelm._types import Array, Table
from robustelm._warnings import InputWarning, warn

_FIRST_ROWS = 32  # they clear nearly every column; and fewer rows can't tell
# Whole numbers never repeat by design if chance would have given this many equal pairs.
_EXPECTED_PAIRS = 14
# What counts time or distance is a quantity: by its name, or as years or seconds since 1970.
_QUANTITIES = r"[xt]|year|month|week|day|hour|minute|second|time|timestamp|date|age|step|period"
_TIMES = ((1_700, 2_100), (6e8, 2.2e9))
_COUNTERS = r"id|index|idx|row|rownames|rowid|key|unnamed"


def _has_word(name: object, words: str) -> bool:
    parts = re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*", str(name))
    return any(re.fullmatch(f"({words})s?", part, re.I) for part in parts)


def counts_rows(column: Array, name: object) -> bool:
    """Return whether a column with that name is whole numbers that by design never repeat."""
    low, high = float(column.min()), float(column.max())
    if not _has_word(name, _COUNTERS):
        is_time = any(first <= low and high <= last for first, last in _TIMES)
        is_crowded = len(column) ** 2 >= 2 * _EXPECTED_PAIRS * (high - low)
        if is_time or not is_crowded or _has_word(name, _QUANTITIES):
            return False
    steps = np.diff(np.sort(column))
    is_whole = bool((column == np.floor(column)).all())
    return is_whole and (steps.min() == 1 or (steps.min() > 1 and _has_word(name, _COUNTERS)))


def _is_the_only_axis(numbers: Array, at: int) -> bool:
    """Return whether every column only rises or only falls with this one, as on a grid of x."""
    some = numbers[:: len(numbers) // _FIRST_ROWS].astype(float)
    steps = np.diff(some[np.argsort(some[:, at])], axis=0)
    return bool(((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).all())


def warn_of_row_numbers(X: Table, names: Names) -> None:
    """Name each column of whole numbers that has gaps at most, and never a repeat, in any order."""
    numbers = numbers_of(X)
    if is_sparse(numbers) or len(numbers) < _FIRST_ROWS:
        return
    first = numbers[:_FIRST_ROWS].astype(float)
    whole = np.flatnonzero((first == np.floor(first)).all(axis=0))
    if not whole.size:
        return
    ordered = np.sort(first[:, whole], axis=0)
    for at in whole[(ordered[1:] > ordered[:-1]).all(axis=0)].tolist():
        if isinstance(X, Frame) and X.kinds[at] != NUMBERS:
            continue
        name = names[at] if names else ""
        if counts_rows(numbers[:, at].astype(float), name) and (
            _has_word(name, _COUNTERS) or not _is_the_only_axis(numbers, at)
        ):
            warn(
                f"X's {column_label(at, names)} looks like a row number or a running id: whole "
                "numbers that never repeat. If the rows were sorted, the model learns their order, "
                "which says nothing of new rows; leave the column out unless it measures something",
                InputWarning,
            )

"""One column in one form, whichever library it came from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robustelm._input.levels import level_of
from robustelm._input.values import (
    CATEGORIES,
    NUMBERED,
    NUMBERS,
    TEXT,
    Unreadable,
    is_bin,
    is_missing,
    is_real,
    read_value,
)
from robustelm._support.text import excerpt
from robustelm._types import Array


class RawColumn(NamedTuple):
    """A column as numbers, seconds since 1970 in UTC, or positions in `levels`; NaN is missing."""

    kind: str
    values: Array
    levels: tuple[str, ...] = ()


def pick(values: Array | Sequence[float], codes: Array) -> Array:
    """Return the value for each code, and NaN for -1."""
    return np.append(np.asarray(values, float), np.nan).take(codes)


def of_levels(codes: Array, distinct: list[Any], kind: str = CATEGORIES) -> RawColumn:
    """Return a column of categories from some values and each row's position in them."""
    if set(map(type, distinct)) <= {str} and len(set(distinct)) == len(distinct):
        return RawColumn(kind, pick(np.arange(len(distinct)), codes), tuple(distinct))
    present = [value for value in distinct if not is_missing(value)]
    positions: dict[str, int] = {}
    merged = [
        math.nan if is_missing(value) else positions.setdefault(level_of(value), len(positions))
        for value in distinct
    ]
    kind = NUMBERED if all(map(is_real, present)) else kind
    return RawColumn(kind, pick(merged, codes), tuple(positions))


def of_objects(codes: Array, distinct: list[Any], may_repeat: bool = True) -> RawColumn:
    """Return a column whose kind is that of its values. Text among others makes all of it text."""
    if set(map(type, distinct)) == {str}:
        if may_repeat:
            return of_levels(codes, distinct, TEXT)
        return RawColumn(TEXT, pick(np.arange(len(distinct)), codes), tuple(distinct))
    if any(map(is_bin, distinct)):
        return of_levels(codes, distinct)
    read = [read_value(value) for value in distinct]
    examples = {kind: value for (kind, _), value in zip(read, distinct, strict=True) if kind}
    if TEXT in examples:
        return of_levels(codes, distinct, TEXT)
    if len(examples) > 1:
        mixed = (f"{kind} ({excerpt(value)})" for kind, value in examples.items())
        raise Unreadable(f"both {' and '.join(mixed)}")
    return RawColumn(next(iter(examples), NUMBERS), pick([number for _, number in read], codes))


def of_values(values: list[Any]) -> RawColumn:
    """Return a column from each row's value."""
    return of_objects(np.arange(len(values)), values)

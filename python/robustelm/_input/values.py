"""The kinds of column, and what single Python objects mean."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, timezone
from numbers import Complex, Integral, Number, Real
from typing import Any, NamedTuple

import numpy as np

from robustelm._support.text import excerpt
from robustelm._types import Array

# The names are worded for messages, and stand in the model file.
NUMBERS, DATES, ZONED_DATES, DURATIONS = "numbers", "dates", "dates with a time zone", "durations"
TEXT, CATEGORIES, NUMBERED = "text", "categories", "numbered categories"
WITH_LEVELS = (TEXT, CATEGORIES, NUMBERED)
KINDS = (NUMBERS, DATES, ZONED_DATES, DURATIONS, *WITH_LEVELS)

EXACT_INTEGERS = 2**53  # from here on, two integers may be the same float64

_EPOCH, _ZONED_EPOCH = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=timezone.utc)
_SECOND = timedelta(seconds=1)


class RawColumn(NamedTuple):
    """A column as numbers, seconds since 1970 in UTC, or positions in `levels`; NaN is missing."""

    kind: str
    values: Array
    levels: tuple[str, ...] = ()


class Unreadable(Exception):
    """A column holds something that isn't an input. The message says what."""


def is_missing(value: Any) -> bool:
    """Return whether this is None, NaN, NaT, a masked value or pandas' NA."""
    if value is None or type(value).__name__ in ("NAType", "MaskedConstant"):
        return True
    return isinstance(value, (Number, datetime, np.generic)) and bool(value != value)


def is_real(value: Any) -> bool:
    """Return whether this is a real number. Decimal is one, though not a `numbers.Real`."""
    if isinstance(value, (Real, np.bool_)):
        return not isinstance(value, np.timedelta64)
    return isinstance(value, Number) and not isinstance(value, Complex)


def seconds(times: Array) -> Array:
    """Return NumPy's dates or durations, of any unit, as seconds."""
    if times.dtype.kind == "M":
        times = times.astype("M8[us]") - np.datetime64(0, "us")
    return np.asarray(times / np.timedelta64(1, "s"))


def read_value(value: Any) -> tuple[str | None, float]:
    """Return a value's kind, which is None if it is missing, and its number unless it is text."""
    if isinstance(value, str):
        return TEXT, math.nan
    if is_missing(value):
        return None, math.nan
    if is_real(value):
        try:
            return NUMBERS, float(value)
        except OverflowError:
            raise Unreadable(f"a number too large for float64, {excerpt(value)}") from None
    value = getattr(value, "start_time", value)  # pandas' Period
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            return DATES, (value - _EPOCH) / _SECOND
        return ZONED_DATES, (value - _ZONED_EPOCH) / _SECOND
    if isinstance(value, date):
        return DATES, (value - _EPOCH.date()) / _SECOND
    if isinstance(value, timedelta):
        return DURATIONS, value / _SECOND
    if isinstance(value, time) and value.tzinfo is None:
        return DURATIONS, (datetime.combine(_EPOCH, value) - _EPOCH) / _SECOND
    if isinstance(value, (np.datetime64, np.timedelta64)):
        return DATES if value.dtype.kind == "M" else DURATIONS, float(seconds(np.asarray(value)))
    raise Unreadable(f"{type(value).__name__} values, such as {excerpt(value)}")


def level_text(value: Any) -> str:
    """Return the text by which a level is known. Equal numbers of any type have the same."""
    if isinstance(value, str):
        return str.__str__(value)  # the value of a StrEnum or NumPy string, as a plain str
    if not is_real(value):
        return str(value)
    if isinstance(value, Integral) or float(value).is_integer():
        return str(int(value))
    return repr(float(value))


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
        math.nan if is_missing(value) else positions.setdefault(level_text(value), len(positions))
        for value in distinct
    ]
    kind = NUMBERED if all(map(is_real, present)) else kind
    return RawColumn(kind, pick(merged, codes), tuple(positions))


def of_objects(codes: Array, distinct: list[Any]) -> RawColumn:
    """Return a column whose kind is that of its values. Text among others makes all of it text."""
    if set(map(type, distinct)) == {str}:
        return of_levels(codes, distinct, TEXT)
    read = [read_value(value) for value in distinct]
    examples = {kind: value for (kind, _), value in zip(read, distinct, strict=True) if kind}
    if TEXT in examples:
        return of_levels(codes, distinct, TEXT)
    if len(examples) > 1:
        mixed = (f"{kind} ({excerpt(value)})" for kind, value in examples.items())
        raise Unreadable(f"both {' and '.join(mixed)}")
    return RawColumn(next(iter(examples), NUMBERS), pick([number for _, number in read], codes))

"""The kinds of column, and what single Python objects mean."""

from __future__ import annotations

import math
from datetime import date, datetime, time, timedelta, timezone
from numbers import Complex, Number, Real
from typing import Any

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


def is_bin(value: Any) -> bool:
    """Return whether this is an interval, such as `pandas.cut` makes."""
    return type(value).__name__ == "Interval" and hasattr(value, "closed")


def seconds(times: Array) -> Array:
    """Return NumPy's dates or durations, of any unit, as seconds."""
    if times.dtype.kind == "M":
        times = times.astype("M8[us]") - np.datetime64(0, "us")
    return np.asarray(times / np.timedelta64(1, "s"))


def read_iso_date(text: str) -> tuple[str, float]:
    """Return the kind and the seconds of a date in ISO 8601, or else the kind of text."""
    try:  # Python 3.10 doesn't read the Z of UTC
        moment = datetime.fromisoformat(text[:-1] + "+00:00" if text[-1:] == "Z" else text)
    except ValueError:
        return TEXT, math.nan
    return DATES if moment.tzinfo is None else ZONED_DATES, read_value(moment)[1]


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

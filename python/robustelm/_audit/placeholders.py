"""Values that stand in for a missing one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import numpy as np

from robustelm._audit.causes import Cause
from robustelm._audit.patterns import PLACEHOLDER, Suspicion
from robustelm._audit.related import codes_of
from robustelm._audit.sheet import FEWEST_VALUES, Sheet
from robustelm._input.frame import Frame
from robustelm._input.values import DATES, NUMBERS, ZONED_DATES
from robustelm._types import Array

_FEWEST, _MOST_TRIED = 3, 40
_LONG_CODE = 999  # is no coincidence, even once
_FEW = 0.02  # of the cells: so few zeros are no second kind of row
_CODE = re.compile(r"-?(9+(\.9+)?|9{2,}[78]|8{2,}|32767|32768|65535|2147483647)|-10*")
_DATE_CODE = re.compile(r"0001-|1753-01-01|1899-12-3|1900-01-0|1904-01-01|1970-01-01|2099-|\d999-")


def _is_code(text: str, kind: str) -> bool:
    if kind in (DATES, ZONED_DATES):
        return bool(_DATE_CODE.match(text))
    return kind == NUMBERS and bool(_CODE.fullmatch(text))


def _stands_apart(value: float, count: int, others: Array) -> bool:
    """Return whether few other values are on this one's side of the column."""
    if len(others) < FEWEST_VALUES or len(steps := np.diff(np.unique(others))) < 2:
        return False
    low, middle, high = np.quantile(others, [0.1, 0.5, 0.9])
    if low <= value <= high:
        return False
    if value < 0 and len(steps) >= 10 and _FEWEST * np.count_nonzero(others < 0) < count:
        return value < -1 or _FEWEST * int(np.sum(others == 0)) < count  # -1 may be a cellar
    if value == 0 and count > _FEW * len(others) and len(steps) < FEWEST_VALUES:
        return False  # one more level of a few
    distance = abs(value - middle)
    near = np.count_nonzero(np.abs(others - value) < distance / 2)
    return bool(distance > 4 * np.median(steps) and _FEWEST * near < count)


def _is_predicted(held: Array, frame: Frame, inputs: list[int]) -> bool:
    """Return whether some input's value tells, more often than not, which rows these are."""
    for codes in (codes_of(frame, at, 32) for at in inputs):
        shares = (np.bincount(codes, held)[codes] - held) / np.bincount(codes)[codes]
        if np.mean(shares[held]) > 0.5 + held.mean() / 2:
            return True
    return False


def _apart(sheet: Sheet, frame: Frame, at: int) -> Iterator[tuple[float, int, Array]]:
    """Yield each usual code that stands apart in a column, its count, and the other values."""
    kind, values, _ = frame.column(at)
    values = values[np.isfinite(values)]
    distinct, counts = np.unique(values, return_counts=True)
    telling = (counts >= _FEWEST) | (np.abs(distinct) >= _LONG_CODE)
    distinct, counts = distinct[telling], counts[telling]
    ends = np.unique([*range(len(counts))[:_MOST_TRIED], *range(len(counts))[-_MOST_TRIED:]])
    codes = [
        (float(distinct[end]), int(counts[end]))
        for end in ends
        if (distinct[end] == 0 and kind == NUMBERS)
        or _is_code(sheet.written(at, distinct[end]), kind)
    ]
    for value, count in sorted(codes, key=lambda code: -abs(code[0])):
        if _stands_apart(value, count, others := values[values != value]):
            values = others
            yield value, count, others


def evident_placeholders(
    sheet: Sheet, frame: Frame, inputs: dict[int, list[int]]
) -> Iterator[Suspicion]:
    """Yield the codes, such as -999, that lie apart from the rest of their columns."""
    found = {at: list(_apart(sheet, frame, at)) for at in inputs if not frame.levels[at]}
    for at, codes in found.items():
        for value, count, others in codes:
            low, middle, high = np.quantile(others, [0.02, 0.5, 0.98], method="nearest")
            span = f"{sheet.written(at, low)} to {sheet.written(at, high)}"
            seen = f"{sheet.written(at, value)} fills {{cells}}. Nearly all others are {span}."
            doubt, narrow = "", abs(middle) > 0 and min(low / middle, high / middle) > 0.5
            if value == 0 and frame.kinds[at] == NUMBERS:
                # Placeholders that come together, as when a logger fails, explain nothing.
                witnesses = [other for other in inputs[at] if not found.get(other)]
                if _is_predicted(frame.values[:, at] == 0, frame, witnesses):
                    continue
                if count > len(others) and not narrow:
                    continue  # such as the days without rain
                if count > (len(others) if narrow else _FEW * len(others)):
                    doubt = ' The table can\'t tell whether it means "none" or "not known".'
            cause = None if doubt else Cause.PLACEHOLDER
            yield Suspicion(PLACEHOLDER, at, np.array([value]), seen + doubt, cause, hidden=narrow)


def hidden_placeholder(
    sheet: Sheet, at: int, values: Array, expect: Callable[[], Array]
) -> Iterator[Suspicion]:
    """Yield an ordinary value, such as the mean, that fills cells whatever their rows suggest."""
    known = np.isfinite(values)
    values = values[known]
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < FEWEST_VALUES or (top := int(counts.argmax())) in (0, len(distinct) - 1):
        return  # a floor or a cap is no placeholder
    if not max(FEWEST_VALUES, 5 * np.sort(counts)[-2]) <= counts[top] < len(values) / 2:
        return
    held, expected = values == distinct[top], expect()[known]
    others = np.sort(values[~held])
    place, places, suggested = (
        np.searchsorted(others, each) / len(others) for each in (distinct[top], values, expected)
    )
    misses = np.abs(suggested - place)
    neighbours = ~held & (np.abs(places - place) < 0.05)
    if np.count_nonzero(neighbours) < FEWEST_VALUES // 2:
        return
    # Rows that really have the value would miss it as its neighbours do, and not as any row does.
    if_sound, if_filled = misses[neighbours].mean(), misses[~held].mean()
    if if_sound > 0.6 * if_filled or misses[held].mean() < (if_sound + 2 * if_filled) / 3:
        return
    description = (
        f"{sheet.written(at, distinct[top])} fills {{cells}}, whatever their rows suggest."
    )
    yield Suspicion(PLACEHOLDER, at, distinct[[top]], description, Cause.PLACEHOLDER)

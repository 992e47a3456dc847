"""One row as a dict, read quickly against the fitted columns."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from robustelm._input.arrays import column_label
from robustelm._input.frame import wrong_kind
from robustelm._input.levels import LevelIndex, level_of
from robustelm._input.lexicon import LONGEST_TEXT, length_error, readable
from robustelm._input.reading import gap_error, infinity_error, require_columns
from robustelm._input.values import (
    DATES,
    NUMBERED,
    NUMBERS,
    TEXT,
    ZONED_DATES,
    Unreadable,
    is_bin,
    read_iso_date,
    read_value,
)
from robustelm._support.text import excerpt
from robustelm._types import Array


class RowReader:
    """`kinds` has the columns that are used, and `indexes` the levels of those with any.

    Of the columns of `free_text`, only the words are used.
    """

    def __init__(
        self,
        names: tuple[str, ...] | None,
        kinds: dict[int, str],
        indexes: dict[int, LevelIndex],
        free_text: frozenset[int],
        takes_missing: bool,
    ) -> None:
        if names is None or len(set(names)) < len(names):
            raise TypeError("X can be a dict only if the fitted columns had distinct names")
        self._names, self._keys = names, frozenset(names)
        self._kinds = {at: kind for at, kind in kinds.items() if at not in free_text}
        self._indexes, self._takes_missing = indexes, takes_missing

    def fitted(self, row: Mapping[Any, Any]) -> Mapping[str, Any]:
        """Return the row with the fitted keys. It need not have free text, or what is left out."""
        if row.keys() == self._keys:
            return row
        named = {str(key): value for key, value in row.items()}
        if any(self._names[at] not in named for at in self._kinds):
            optional = {name: None for at, name in enumerate(self._names) if at not in self._kinds}
            require_columns(0, tuple(optional | named), len(self._names), self._names)
        return {name: named.get(name) for name in self._names}

    def read(self, row: Mapping[str, Any]) -> Array:
        """Return a matrix of one `fitted` row: numbers, seconds and positions among the levels."""
        names, numbers = self._names, [0.0] * len(self._names)
        for at, kind in self._kinds.items():
            value = row[names[at]]
            number = value if type(value) is float and kind == NUMBERS else self._number(at, value)
            if not math.isfinite(number):
                if math.isinf(number):
                    raise infinity_error(0, at, names)
                if not self._takes_missing:
                    raise gap_error(0, at, names)
            numbers[at] = number
        return np.array([numbers])

    def text(self, row: Mapping[str, Any], at: int) -> str:
        """Return the text whose words are read for a column."""
        value = row[self._names[at]]
        if not isinstance(value, str):
            try:
                value = level_of(value) if read_value(value)[0] else ""
            except Unreadable as error:
                raise self._unreadable(at, error) from None
        if len(value) > LONGEST_TEXT:
            raise length_error(0, at, self._names, len(value))
        return readable(value)

    def _unreadable(self, at: int, error: Unreadable) -> TypeError:
        return TypeError(
            f"a dict is one row, but its {column_label(at, self._names)} holds {error}"
        )

    def _number(self, at: int, value: Any) -> float:
        fitted, known = self._kinds[at], self._indexes.get(at)
        try:
            kind, number = read_value(value)
        except Unreadable as error:
            if known:  # a level may be any object
                position = known.position(level_of(value))
                if position < known.unseen or (is_bin(value) and fitted != NUMBERED):
                    return position
            raise self._unreadable(at, error) from None
        if kind == TEXT and fitted in (DATES, ZONED_DATES):
            kind, number = read_iso_date(value)
        if kind is None or (known is None and kind == fitted):
            return number
        if known is not None:
            position = known.position(level_of(value))
            if fitted == NUMBERED:
                is_of_its_kind = kind == NUMBERS
            else:  # a column of text may have had a few numbers among its levels
                is_of_its_kind = (
                    kind == TEXT
                    or position < known.unseen
                    or (kind != NUMBERS and kind in known.kinds)
                )
            if is_of_its_kind:
                return position
        raise wrong_kind(at, self._names, kind, fitted, excerpt(value))

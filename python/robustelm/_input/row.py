"""One row as a dict, read quickly against the fitted columns."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from robustelm._input.arrays import column_label
from robustelm._input.frame import wrong_kind
from robustelm._input.levels import LevelIndex, level_of
from robustelm._input.reading import gap_error, infinity_error, require_columns
from robustelm._input.values import NUMBERED, NUMBERS, TEXT, Unreadable, is_bin, read_value
from robustelm._support.text import excerpt
from robustelm._types import Array


class RowReader:
    """`kinds` has the columns that are used, and `indexes` the levels of those with any."""

    def __init__(
        self,
        names: tuple[str, ...] | None,
        kinds: dict[int, str],
        indexes: dict[int, LevelIndex],
        takes_missing: bool,
    ) -> None:
        if names is None or len(set(names)) < len(names):
            raise TypeError("X can be a dict only if the fitted columns had distinct names")
        self._names, self._keys, self._kinds = names, frozenset(names), kinds
        self._indexes, self._takes_missing = indexes, takes_missing

    def read(self, row: Mapping[Any, Any]) -> Array:
        """Return a matrix of one row: numbers, seconds and positions among the fitted levels."""
        if row.keys() != self._keys:
            row = self._with_fitted_keys(row)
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

    def _with_fitted_keys(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        """Return the row by the text of its keys. It need not have the columns left out."""
        left_out = {name: None for at, name in enumerate(self._names) if at not in self._kinds}
        named = left_out | {str(key): value for key, value in row.items()}
        if named.keys() != self._keys:
            require_columns(len(named), tuple(named), len(self._names), self._names)
        return named

    def _number(self, at: int, value: Any) -> float:
        fitted, known = self._kinds[at], self._indexes.get(at)
        try:
            kind, number = read_value(value)
        except Unreadable as error:
            if known:  # a level may be any object
                position = known.position(level_of(value))
                if position < known.unseen or (is_bin(value) and fitted != NUMBERED):
                    return position
            label = column_label(at, self._names)
            raise TypeError(f"a dict is one row, but its {label} holds {error}") from None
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

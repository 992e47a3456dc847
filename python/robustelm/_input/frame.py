"""Raw rows in one form, whichever library they came from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robustelm._input.arrays import Names, column_label, is_sparse
from robustelm._input.levels import LevelIndex, level_of, quantity_key, quantity_of, with_key
from robustelm._input.raw_column import RawColumn, pick
from robustelm._input.values import (
    CATEGORIES,
    DATES,
    EXACT_INTEGERS,
    NUMBERED,
    NUMBERS,
    TEXT,
    ZONED_DATES,
    read_iso_date,
)
from robustelm._support.text import excerpt
from robustelm._types import FLOAT64, Array, Table


@dataclass(frozen=True, eq=False)
class Frame:
    """Rows of which some column isn't numbers. Each column is as in `RawColumn`."""

    values: Array  # (rows, columns), float64
    kinds: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]  # in no order, and maybe unused

    dtype = FLOAT64

    @classmethod
    def of(cls, columns: Sequence[RawColumn]) -> Frame:
        """Put columns side by side."""
        kinds, values, levels = zip(*columns, strict=True)
        return cls(np.array(values, FLOAT64).T, kinds, levels)

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and columns."""
        return tuple(self.values.shape)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Frame:
        part = self.with_values(self.values[rows])
        return part if isinstance(rows, slice) else part._without_unused_levels()

    def copy(self) -> Frame:
        """Return rows that share no memory with these."""
        return self.with_values(self.values.copy())._without_unused_levels()

    def of_columns(self, chosen: Sequence[int]) -> Frame:
        """Return some of the columns."""
        return Frame.of([self.column(at) for at in chosen])

    def with_values(self, values: Array) -> Frame:
        """Return other rows of the same columns."""
        return replace(self, values=values)

    def column(self, at: int) -> RawColumn:
        """Return one column."""
        return RawColumn(self.kinds[at], self.values[:, at], self.levels[at])

    def codes(self, at: int) -> Array:
        """Return each row's position in a column's levels, or -1 if it is missing."""
        return np.fmax(self.values[:, at], -1).astype(np.intp)

    def _without_unused_levels(self) -> Frame:
        """Keep a few rows of a large table from holding all of its identifiers."""
        if max(map(len, self.levels)) <= len(self):
            return self
        columns = [self.column(at) for at in range(len(self.kinds))]
        for at, (kind, _, levels) in enumerate(columns):
            if len(levels) > len(self):
                used, codes = np.unique(np.append(self.codes(at), -1), return_inverse=True)
                values = pick(np.arange(len(used) - 1), codes[:-1] - 1)
                columns[at] = RawColumn(kind, values, tuple(levels[code] for code in used[1:]))
        return Frame.of(columns)

    def as_kinds(self, kinds: Mapping[int, str], names: Names) -> Frame:
        """Return the rows with some columns as given kinds, or raise if they aren't such."""
        changed = {at: kind for at, kind in kinds.items() if kind != self.kinds[at]}
        if all({kind, self.kinds[at]} == {TEXT, CATEGORIES} for at, kind in changed.items()):
            return self
        columns = [self.column(at) for at in range(len(self.kinds))]
        for at, kind in changed.items():
            columns[at] = self._converted(at, kind, names)
        return Frame.of(columns)

    def with_categories(self, chosen: Sequence[int]) -> Frame:
        """Return the rows with these columns of dates or durations as categories of them."""
        columns = [self.column(at) for at in range(len(self.kinds))]
        for at in chosen:
            kind, values, _ = columns[at]
            distinct = np.unique(values[~np.isnan(values)])
            keys = (quantity_key(kind, number) for number in distinct.tolist())
            codes = np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))
            columns[at] = RawColumn(CATEGORIES, codes, tuple(with_key(key, key) for key in keys))
        return Frame.of(columns)

    def _converted(self, at: int, kind: str, names: Names) -> RawColumn:
        own, values, levels = self.column(at)
        present = ~np.isnan(values)
        if not present.any():  # an empty column's type is often lost
            return RawColumn(kind, values)
        if {own, kind} == {TEXT, CATEGORIES}:
            return RawColumn(kind, values, levels)
        if (own, kind) == (NUMBERED, NUMBERS):
            return RawColumn(kind, pick(list(map(float, levels)), self.codes(at)))
        if (own, kind) == (NUMBERS, NUMBERED):
            distinct = np.unique(values[present])
            if np.abs(distinct).max() >= EXACT_INTEGERS:
                raise ValueError(
                    f"X's {column_label(at, names)} was categories before, and its numbers are too "
                    "long to be matched as floats; make it categorical again"
                )
            codes = np.where(present, np.searchsorted(distinct, values), np.nan)
            return RawColumn(kind, codes, tuple(map(level_of, distinct.tolist())))
        if not levels:
            example = excerpt(float(values[np.argmax(present)])) if own == NUMBERS else None
            raise wrong_kind(at, names, own, kind, example)
        codes, numbers = self.codes(at), np.zeros(len(levels))
        for code in np.unique(codes[present]).tolist():
            found, number = quantity_of(levels[code]) or (own, 0.0)
            if found in (TEXT, CATEGORIES) and kind in (DATES, ZONED_DATES):
                found, number = read_iso_date(levels[code])
            if found != kind:
                raise wrong_kind(at, names, found, kind, excerpt(levels[code]))
            numbers[code] = number
        return RawColumn(kind, pick(numbers, codes))

    @staticmethod
    def join(parts: Sequence[Table], names: Names) -> Frame:
        """Return the rows of several matrices or frames, one after the other."""
        frames = [as_frame(part) for part in parts]
        kinds = {at: _kind_of_parts(frames, at) for at in range(frames[0].shape[1])}
        frames = [frame.as_kinds(kinds, names) for frame in frames]
        return Frame.of([_joined_column(frames, at, kind) for at, kind in kinds.items()])


def as_frame(matrix: Table) -> Frame:
    """Return a frame as it is, and a matrix as a frame of numbers."""
    if isinstance(matrix, Frame):
        return matrix
    values = np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, FLOAT64)
    return Frame(values, (NUMBERS,) * values.shape[1], ((),) * values.shape[1])


def wrong_kind(at: int, names: Names, found: str, fitted: str, example: str | None) -> TypeError:
    """Return the error for a column that is of another kind than it was."""
    such = "" if example is None else f", such as {example},"
    is_date = found == TEXT and fitted in (DATES, ZONED_DATES)
    return _WrongKind(
        f"X's {column_label(at, names)} holds {found}{such} but was {fitted} before"
        + "; text for a date must be in ISO 8601, such as '2024-03-09'" * is_date
    )


class _WrongKind(TypeError, ValueError):
    """Other differences between columns are ValueErrors, and text in numbers was a TypeError."""


def _kind_of_parts(frames: Sequence[Frame], at: int) -> str:
    """Return the kind of the first part that has a value."""
    if len({frame.kinds[at] for frame in frames}) > 1:
        for frame in frames:
            if not np.isnan(frame.values[:, at]).all():
                return frame.kinds[at]
    return frames[0].kinds[at]


def _joined_column(frames: Sequence[Frame], at: int, kind: str) -> RawColumn:
    levels = frames[0].levels[at]
    if all(frame.levels[at] == levels for frame in frames):
        return RawColumn(kind, np.concatenate([frame.values[:, at] for frame in frames]), levels)
    merged: dict[str, int] = {}
    keyed, values = LevelIndex(()), []
    for frame in frames:
        own = frame.levels[at]
        if any(type(level) is not str and level not in merged for level in own):
            keyed = LevelIndex(merged)
        positions = [
            found
            if (found := keyed.position(level)) < keyed.unseen
            else merged.setdefault(level, len(merged))
            for level in own
        ]
        values.append(pick(positions, frame.codes(at)))
    return RawColumn(kind, np.concatenate(values), tuple(merged))

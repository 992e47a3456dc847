"""Boxes in the raw inputs: finding one where something gathers, and saying it in words."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.arrays import Names, column_label, is_sparse
from robustelm._input.frame import Frame, as_frame
from robustelm._input.values import DATES, ZONED_DATES
from robustelm._support.text import excerpt
from robustelm._types import Array, Table

# Wider sparse rows aren't made dense, so their only region is that of all rows.
_MOST_SPARSE_COLUMNS = 1_024
# The log-likelihood ratio from which a region is believed.
_CLEAR_EVIDENCE = 5


def _frame_of(X: Table) -> Frame:
    return as_frame(X[:, :0] if is_sparse(X) and X.shape[1] > _MOST_SPARSE_COLUMNS else X)


class Condition(NamedTuple):
    """A column has a level, or lies in a range, or is missing if both ends are NaN."""

    column: int
    low: float
    high: float
    level: str | None = None

    def holds(self, frame: Frame) -> Array:
        """Return which rows meet it."""
        values, levels = frame.values[:, self.column], frame.levels[self.column]
        if self.level is not None:
            return np.asarray(values == (levels.index(self.level) if self.level in levels else -1))
        return (
            np.isnan(values)
            if math.isnan(self.low)
            else (self.low <= values) & (values <= self.high)
        )

    def words(self, inside: Frame, names: Names) -> str:
        """Describe it by the rows that meet it."""
        label, values = column_label(self.column, names), inside.values[:, self.column]
        if self.level is not None or math.isnan(self.low):
            return f"{label} is {'missing' if self.level is None else excerpt(self.level)}"
        dated = inside.kinds[self.column] in (DATES, ZONED_DATES)
        low, high = (
            str(np.datetime64(int(end), "s")) if dated else f"{end:.4g}"
            for end in (values.min(), values.max())
        )
        return f"{label} is {low}" if low == high else f"{label} is from {low} to {high}"


class Region(NamedTuple):
    """The rows that meet all the conditions; with none, all rows."""

    conditions: tuple[Condition, ...]

    def holds(self, X: Table) -> Array:
        """Return which raw rows are inside."""
        inside, frame = np.ones(X.shape[0], bool), _frame_of(X)
        for condition in self.conditions:
            inside &= condition.holds(frame)
        return inside

    def words(self, X: Table, names: Names) -> str:
        """Describe it by some raw rows, of which at least one is inside."""
        inside = _frame_of(X)[np.flatnonzero(self.holds(X))]
        parts = dict.fromkeys(condition.words(inside, names) for condition in self.conditions)
        return f"the rows where {' and '.join(parts)}" if parts else "all the rows"


def within_reach(X: Table, others: Array) -> Array:
    """Return which rows lie, in every ordered column, within the range of those of a mask."""
    frame = _frame_of(X)
    values = frame.values[:, [not levels for levels in frame.levels]]
    low = np.fmin.reduce(values[others], axis=0, initial=np.inf)
    high = np.fmax.reduce(values[others], axis=0, initial=-np.inf)
    return np.asarray(~((values < low) | (values > high)).any(axis=1))


def best_region(X: Table, scores: Array) -> tuple[Region, float]:
    """Return the region whose log-likelihood ratios have the greatest sum, and its evidence."""
    frame = _frame_of(X)
    coded = [bool(levels) for levels in frame.levels]
    found, evidence = _native.core.find_region(frame.values, coded, scores)
    conditions = (
        Condition(at, low, high, frame.levels[at][int(low)] if coded[at] and low >= 0 else None)
        for at, low, high in found
    )
    return Region(tuple(conditions)), evidence


def share_scores(flags: Array, usual: float, raised: float) -> Array:
    """Return each row's evidence that flags have the `raised` share, and not the `usual` one."""
    return np.where(flags, math.log(raised / usual), math.log((1 - raised) / (1 - usual)))


def clear_region(X: Table, scores: Array) -> Region | None:
    """Return the best region, unless chance could have made it."""
    if scores[scores > 0].sum() <= _CLEAR_EVIDENCE:
        return None
    region, evidence = best_region(X, scores)
    return region if evidence > _CLEAR_EVIDENCE else None

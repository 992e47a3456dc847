"""Judging a column of many levels by the company that each level keeps.

A classifier's time grows with its classes. So here it only tells real rows from rows that were
given another row's level, by how often that level occurs beside each of the row's other values.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from robustelm._audit.predictors import CrossFit, Lesson, Rows, learn_classes
from robustelm._audit.related import bin_edges, binned
from robustelm._input.frame import Frame, as_frame
from robustelm._support.randomness import generator
from robustelm._types import Array

_INPUTS, _BINS, _MOST_EXACT = 8, 16, 200
_SMOOTHINGS = 4.0 ** np.arange(-3, 5)


class _Pairs:
    """How often each level occurs beside each value of one input."""

    def __init__(self, rows: Rows, at: int, levels: Array) -> None:
        values = rows.frame.values[:, at]
        bins = _MOST_EXACT if len(np.unique(values)) <= _MOST_EXACT else _BINS
        self._at, self._edges = at, bin_edges(values, bins)
        self.own = self.codes(rows)
        self._width = len(rows.frame.levels[at]) + bins + 2
        self._keys, self._counts = np.unique(levels * self._width + self.own, return_counts=True)
        self._shares = (np.bincount(self.own, minlength=self._width) + 0.5) / len(levels)
        self.commonest = np.full(self._width, np.bincount(levels).argmax())  # beside each code
        rising = self._keys[np.argsort(self._counts, kind="stable")]
        self.commonest[rising % self._width] = rising // self._width
        beside, totals = self.together(levels, self.own) - 1, np.bincount(levels)[levels] - 1
        fits = [self._lift(beside, totals, self.own, each).sum() for each in _SMOOTHINGS]
        self._smoothing = _SMOOTHINGS[np.argmax(fits)]

    def codes(self, rows: Rows) -> Array:
        if rows.frame.levels[self._at]:
            return rows.frame.codes(self._at) + 1
        return binned(rows.frame.values[:, self._at], self._edges)

    def together(self, levels: Array, codes: Array) -> Array:
        keys = levels * self._width + codes
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, self._counts[places], 0)

    def _lift(self, beside: Array, totals: Array, codes: Array, smoothing: float) -> Array:
        return np.asarray(np.log((beside / self._shares[codes] + smoothing) / (totals + smoothing)))

    def lift(self, beside: Array, totals: Array, codes: Array) -> Array:
        """Return the logarithm of how much commoner each code is beside its level than at all."""
        return self._lift(beside, totals, codes, self._smoothing)


class Company:
    """Says how well any level would suit a row. A row's own counts are left out."""

    def __init__(self, lesson: Lesson, size: int) -> None:
        known = ~np.isnan(lesson.targets)
        rows, levels = lesson.rows.take(known), lesson.targets[known].astype(np.int64)
        self._ids, self._levels = rows.ids, levels
        self._totals = np.bincount(levels, minlength=size)
        self._pairs = [_Pairs(rows, at, levels) for at in lesson.inputs[:_INPUTS]]
        rows, levels = rows.take(slice(4_000)), levels[:4_000]
        decoys = generator(lesson.seed).permutation(levels)
        codes = [pairs.codes(rows) for pairs in self._pairs]
        lifts = np.vstack([self._lifts(rows.ids, codes, each) for each in (decoys, levels)])
        order = np.argsort(both := np.tile(rows.ids, 2), kind="stable")
        pairs = Rows(self._features(lifts), both).take(order)
        real, inputs = np.repeat([0.0, 1.0], len(levels))[order], list(range(lifts.shape[1] + 1))
        lesson = lesson._replace(rows=pairs, targets=real, inputs=inputs, folds=2)
        self._tell = CrossFit(lesson, partial(learn_classes, lesson, 2))

    def _lifts(self, ids: Array, codes: list[Array], levels: Array) -> Array:
        """Return the logarithm of each level's count, and then its lift by each input."""
        places = np.searchsorted(self._ids, ids).clip(max=len(self._ids) - 1)
        own = (self._ids[places] == ids) & (self._levels[places] == levels)
        totals = self._totals[levels] - own
        lifts = [np.log(totals + 0.5)]
        for pairs, code in zip(self._pairs, codes, strict=True):
            beside = pairs.together(levels, code) - (own & (pairs.own[places] == code))
            lifts.append(pairs.lift(beside, totals, code))
        return np.array(lifts).T

    @staticmethod
    def _features(lifts: Array) -> Frame:
        return as_frame(np.column_stack([lifts, lifts[:, 1:].sum(axis=1)]))

    def suits(self, rows: Rows, levels: Array) -> Array:
        """Return a score that is higher where the level suits its row better."""
        lifts = self._lifts(rows.ids, [pairs.codes(rows) for pairs in self._pairs], levels)
        return self._tell(Rows(self._features(lifts), rows.ids))[:, 1]

    def expected(self, rows: Rows) -> Array:
        """Return the likeliest of the levels that are commonest beside one of a row's values."""
        codes = [pairs.codes(rows) for pairs in self._pairs]
        offers = np.array([p.commonest[code] for p, code in zip(self._pairs, codes, strict=True)])
        fits = [self._lifts(rows.ids, codes, offer).sum(axis=1) for offer in offers]
        return np.asarray(offers[np.argmax(fits, axis=0), np.arange(len(rows.ids))])

"""A stream's latest targets as a series in the order of their arrival, and its faulty spells."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._model.faults import FAULT_CAUSES, Fault
from robustelm._types import Array

_KEPT_ROWS, _SPARE_ROWS = 3_072, 2_048
# A fault that goes on is cut down to its ends, so that it never pushes out the sound rows.
_KEPT_OF_EACH_END = 256
# Rows form a series if neighbours differ less than this share of what rows a lag apart do.
_SMOOTH, _LAG = 0.5, 32


class Trail(NamedTuple):
    """Some thousands of rows, without their inputs."""

    numbers: Array  # each row's place in the stream
    y: Array  # (rows, outputs)
    residuals: Array  # before the row was learned from

    @classmethod
    def of(cls, first: int, y: Array, residuals: Array) -> Trail:
        """Return the trail of consecutive rows."""
        return cls(np.arange(first, first + len(y)), y, residuals)

    def _take(self, rows: Array | slice) -> Trail:
        return Trail(*(values[rows] for values in self))

    def followed_by(self, later: Trail) -> Trail:
        """Return the trail with more rows, and now and then without its oldest."""
        trail = Trail(*map(np.concatenate, zip(self, later, strict=True)))
        if len(trail.y) <= _KEPT_ROWS + _SPARE_ROWS:
            return trail
        is_flat = (trail.y[-_LAG:] == trail.y[-1]).all(axis=0).any()
        if (is_flat or trail.is_series()) and (fault := trail.open_fault(trail.faults())):
            first, last = fault.start + _KEPT_OF_EACH_END, fault.end - _KEPT_OF_EACH_END
            trail = trail._take((trail.numbers < first) | (trail.numbers > last))
        return trail._take(slice(-_KEPT_ROWS, None))

    def is_series(self) -> bool:
        """Return whether a row's miss is mostly its neighbour's, as a sensor's is."""
        if len(self.y) < 8 * _LAG:
            return False
        pairs = np.arange(_LAG, len(self.y), max(len(self.y) // 512, 1) | 1)

        def change(values: Array, lag: int) -> Array:
            sizes = np.abs(values[pairs] - values[pairs - lag])
            return np.asarray(np.sort(sizes, axis=0)[3 * len(pairs) // 4])

        near, far = (
            np.minimum(change(self.y, lag), change(self.residuals, lag)) for lag in (1, _LAG)
        )
        return bool((near < _SMOOTH * far).any())

    def faults(self) -> tuple[Fault, ...]:
        """Return the faulty spells, of which the start, the end and the rows count from 0."""
        # The rows that a long fault has lost are no gap in time.
        times, ends = np.arange(len(self.y), dtype=float), np.array([0, len(self.y)])
        faults = []
        for y, residuals in zip(self.y.T, self.residuals.T, strict=True):
            found, owners, *_ = _native.core.find_faults(y, y - residuals, times, ends, 1)
            for number, (_, _, kind, size, probability, _) in enumerate(found):
                rows = self.numbers[owners == number]
                place = None, int(rows[0]), int(rows[-1]), rows
                faults.append(Fault(*place, FAULT_CAUSES[kind], size, probability))
        return tuple(sorted(faults, key=lambda fault: fault.end))

    def open_fault(self, faults: tuple[Fault, ...]) -> Fault | None:
        """Return the one of the trail's faults that the latest row belongs to."""
        return faults[-1] if faults and faults[-1].end == self.numbers[-1] else None

"""Sound rows that are like a flagged one, so that a reader can judge for themselves."""

from __future__ import annotations

import numpy as np

from robustelm._audit.findings import Findings
from robustelm._input.frame import Frame
from robustelm._types import Array

_MOST_SEARCHED, _INPUTS, _SHOWN = 20_000, 6, 3


class SimilarRows:
    """Compares rows by the ranks of their numbers, and by whether their levels are the same."""

    def __init__(self, frame: Frame, found: Findings) -> None:
        self._frame, self._found = frame, found
        sound = np.flatnonzero(found.probability.max(axis=1) < 0.2)
        self._sound = sound[:: len(sound) // _MOST_SEARCHED + 1]
        self._ranked: dict[int, tuple[Array, Array]] = {}

    def _column(self, at: int) -> tuple[Array, Array]:
        """Return the sound rows' values in order, and each one's place among them."""
        if at not in self._ranked:
            values = self._frame.values[self._sound, at]
            distinct, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
            places = (counts.cumsum() - counts)[inverse].astype(np.float32)
            self._ranked[at] = np.repeat(distinct, counts), places
        return self._ranked[at]

    def _distances(self, row: int, at: int) -> Array:
        ascending, places = self._column(at)
        apart = np.abs(places - np.float32(np.searchsorted(ascending, self._frame.values[row, at])))
        return np.asarray(np.sign(apart) / 2 if self._frame.levels[at] else apart / len(places))

    def __call__(self, row: int, at: int) -> Array:
        """Return the rows that are most like one in the columns that its cell was judged by."""
        if not len(self._sound):
            return self._sound
        ascending, places = self._column(at)
        lacking = places >= np.searchsorted(ascending, np.inf)
        distances = np.where(lacking, np.float32(np.inf), np.float32(0))
        for place, other in enumerate(self._found.inputs.get(at, [])[:_INPUTS]):
            if self._found.probability[row, other] <= 0.5:
                distances += self._distances(row, other) / (1 + place)
        nearest = np.argpartition(distances, min(_SHOWN, len(distances)) - 1)[:_SHOWN]
        return np.asarray(self._sound[np.sort(nearest[~lacking[nearest]])])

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

    def _distances(self, row: int, at: int) -> Array:
        own, values = self._frame.values[row, at], self._frame.values[self._sound, at]
        if self._frame.levels[at]:
            return np.asarray(0.5 * (values != own))
        if at not in self._ranked:
            ascending = np.sort(values)
            self._ranked[at] = ascending, np.searchsorted(ascending, values)
        ascending, ranks = self._ranked[at]
        return np.asarray(np.abs(ranks - np.searchsorted(ascending, own)) / len(ranks))

    def __call__(self, row: int, at: int) -> Array:
        """Return the rows that are most like one in the columns that its cell was judged by."""
        if not len(self._sound):
            return self._sound
        distances = np.where(np.isfinite(self._frame.values[self._sound, at]), 0, np.inf)
        for place, other in enumerate(self._found.inputs.get(at, [])[:_INPUTS]):
            if self._found.probability[row, other] <= 0.5:
                distances += self._distances(row, other) / (1 + place)
        nearest = np.argpartition(distances, min(_SHOWN, len(distances)) - 1)[:_SHOWN]
        return np.asarray(self._sound[np.sort(nearest[np.isfinite(distances[nearest])])])

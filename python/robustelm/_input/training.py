"""The training rows as the encoding sees them: their folds, and their targets on robust scales."""

from __future__ import annotations

import numpy as np

from robustelm import _native
from robustelm._input.arrays import for_core
from robustelm._input.data import Data
from robustelm._input.reading import numbers_of
from robustelm._input.study import Study
from robustelm._support.lazy import lazy
from robustelm._support.randomness import generator
from robustelm._types import Array

_SAMPLE_ROWS, _STUDY_ROWS = 2_048, 8_192
# Beyond these numbers of outputs or classes, a category would be too many encoded columns.
_MOST_SCORES, _MOST_CENTRES = 12, 3


class Training:
    """Computes each part when it is first needed, since most tables need few of them."""

    def __init__(self, data: Data, classes: int, threads: int) -> None:
        self.data, self.classes, self.threads = data, classes, threads
        self._studies: dict[int, Study] = {}

    @lazy
    def _dealt(self) -> tuple[Array, Array, bool]:
        X, y, weights = self.data.X, self.data.y, self.data.weights
        weights = np.ones(len(y)) if weights is None else weights / weights.max()
        return _native.core.deal_folds(for_core(numbers_of(X)), y, weights, self.threads)

    @lazy
    def codes(self) -> dict[int, Array]:
        """For each column with levels, each row's position in them, or -1."""
        frame = self.data.X
        return {at: frame.codes(at) for at, levels in enumerate(frame.levels) if levels}

    @lazy
    def folds(self) -> Array:
        """Each row's fold."""
        blocks = self.data.blocks
        return self.random_folds if blocks is None else blocks

    @property
    def random_folds(self) -> Array:
        """Each row's fold if there were no groups or times."""
        return self._dealt[0]

    @property
    def separate(self) -> bool:
        """Whether some rows are equal, and yet are separate observations."""
        return self._dealt[2]

    @property
    def named(self) -> tuple[int | None, int | None]:
        """The columns that were named as the groups and as the time."""
        return self.data.structure.named if self.data.structure else (None, None)

    @property
    def weights(self) -> Array:
        """Each row's weight, with that of exact copies moved to the first of them."""
        return self._dealt[1]

    @lazy
    def rows(self) -> Array:
        """The rows that count: those of positive weight that aren't copies."""
        return np.flatnonzero(self.weights)

    @lazy
    def sample(self) -> Array:
        """Some of `rows`, drawn at random."""
        return self.drawn(self.rows)

    @staticmethod
    def drawn(rows: Array, most: int = _SAMPLE_ROWS) -> Array:
        """Return at most so many of these rows, drawn at random."""
        if len(rows) <= most:
            return rows
        return np.sort(generator().choice(rows, most, replace=False, shuffle=False))

    def study(self, rows: int = 0, at_least_usual: bool = True) -> Study:
        """Return a study of about so many rows, if there are that many."""
        size = min(max(rows, _STUDY_ROWS if at_least_usual else 1), len(self.rows))
        for known, study in self._studies.items():
            if size / 1.25 <= known <= size * 1.25:
                return study
        chosen = self.drawn(self.rows, size)
        ranks = self.scores[:, chosen]
        if (self.classes or self.data.y.shape[1]) > _MOST_SCORES:  # mixed ones are no ranks
            ranks = np.array([_native.core.target_scales(each, each)[1] for each in ranks])
        study = Study(self.data.X, chosen, self.folds[chosen], self.weights[chosen], ranks)
        return self._studies.setdefault(size, study)

    def linear_target(self, study: Study) -> Array:
        """Return a study's first target, on a bounded scale that keeps a straight line straight."""
        if self.classes:
            return np.asarray(study.targets[0])
        angles = np.pi * (self._scales[0][0][study.rows] - 0.5)
        return np.asarray(study.standard(np.tan(np.clip(angles, -1, 1))[None])[0])

    @lazy
    def _scales(self) -> list[tuple[Array, Array]]:
        """Each output's places and ranks."""
        return [_native.core.target_scales(each, each[self.sample]) for each in self.data.y.T]

    @property
    def centred(self) -> list[Array]:
        """The places, from 0 to 1, of each output whose levels get robust centres."""
        if self.classes or self.data.y.shape[1] > _MOST_CENTRES:
            return []
        return [places for places, _ in self._scales]

    @lazy
    def scores(self) -> Array:
        """Bounded functions of the target, whose mean no wrong target can move far; a row each."""
        count = self.classes or self.data.y.shape[1]
        if count > _MOST_SCORES:  # random projections keep the distances between levels
            mixing = generator().normal(size=(_MOST_SCORES, count))
        else:
            mixing = np.eye(count)[: 1 if self.classes == 2 else count]
        if self.classes:
            return np.asarray(mixing[:, self.data.y[:, 0].astype(np.intp)])
        ranks = np.array([ranks for _, ranks in self._scales])
        return np.asarray(np.einsum("so,or->sr", mixing, ranks)) if count > _MOST_SCORES else ranks

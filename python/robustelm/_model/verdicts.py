"""What a model makes of each of some rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robustelm._model.auto_errors import CAUSES
from robustelm._model.faults import FAULT_CAUSES
from robustelm._types import Array

# Those of single rows, and then those of faults.
ALL_CAUSES = tuple(dict.fromkeys((*CAUSES, *FAULT_CAUSES)))
UNEXPLAINED = CAUSES.index("unexplained")
# Sensitivity is that to this share of errors, unless there are more.
TRIAL_SHARE = 0.05


class Verdicts(NamedTuple):
    """The one per-row result, whichever model of the errors gave it."""

    expected: Array  # (rows, outputs)
    low: Array
    high: Array
    probability: Array  # (rows,): that the target is wrong
    cause: Array  # (rows,): if it is, the likeliest of ALL_CAUSES

    @classmethod
    def joined(cls, parts: Sequence[Verdicts], places: Sequence[Array]) -> Verdicts:
        """Put together the verdicts of the rows at each of several sets of positions."""
        order = np.argsort(np.concatenate(places))
        return cls(*(np.concatenate(values)[order] for values in zip(*parts, strict=True)))

    @property
    def flagged(self) -> Array:
        """Whether each row is more likely wrong than sound."""
        return self.probability > 0.5

    def cause_names(self) -> Array:
        """Return each flagged row's cause in words, and no text for the others."""
        return np.where(self.flagged, np.array(ALL_CAUSES)[self.cause], "")

    def ranking(self, observed: Array) -> Array:
        """Return the rows' positions, most doubtful first."""
        # Many probabilities round to 1, and then the larger miss goes first.
        return np.lexsort((-self.misses(observed).max(axis=1), -self.probability))

    def misses(self, observed: Array) -> Array:
        """Return how far each target is from its expected value, in widths of its interval."""
        with np.errstate(over="ignore"):
            widths = np.maximum(self.high - self.low, 1e-300, dtype=np.float64)
            misses: Array = np.abs(observed - self.expected) / widths
        return misses

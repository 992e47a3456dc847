"""What a model makes of each of some rows, and the totals of that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from robustelm._types import Array

CAUSES = ("unexplained",)
UNEXPLAINED = CAUSES.index("unexplained")


class Judgement(NamedTuple):
    """The one per-row result, whichever model of the errors gave it."""

    expected: Array  # (rows, outputs)
    low: Array
    high: Array
    probability: Array  # (rows,): that the target is wrong
    cause: Array  # (rows,): if it is, the likeliest of CAUSES

    @classmethod
    def joined(cls, parts: Sequence[Judgement], places: Sequence[Array]) -> Judgement:
        """Put together the judgements of the rows at each of several sets of positions."""
        order = np.argsort(np.concatenate(places))
        return cls(*(np.concatenate(values)[order] for values in zip(*parts, strict=True)))

    @property
    def flagged(self) -> Array:
        """Whether each row is more likely wrong than sound."""
        return self.probability > 0.5

    def cause_names(self) -> Array:
        """Return each flagged row's cause in words, and no text for the others."""
        return np.where(self.flagged, np.array(CAUSES)[self.cause], "")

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


class Forecast(Protocol):
    """What a model expects of some rows' targets."""

    @property
    def expected(self) -> Array:
        """The predictions, of shape (rows, outputs)."""

    def interval(self, coverage: float) -> tuple[Array, Array]:
        """Return the ends of ranges that hold that share of the sound targets."""

    def probability(self, observed: Array) -> Array:
        """Return the probability that each row's targets are wrong."""

    def judge(self, observed: Array, coverage: float) -> Judgement:
        """Return all of the above, and the causes."""

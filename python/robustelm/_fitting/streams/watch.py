"""What the latest rows say of a stream's fit: its error, any pattern, and where it rejects rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robustelm._fitting.residuals import Weighed
from robustelm._fitting.rows import Sample
from robustelm._fitting.streams.regions import (
    Region,
    best_region,
    clear_region,
    share_scores,
    within_reach,
)
from robustelm._fitting.streams.tracker import rejected, sizes_of
from robustelm._input.data import Data
from robustelm._types import Array

_NORMAL_QUARTILE = 0.6745
# Scattered errors can be the first share of the rows, and a change rejects the second.
_SCATTERED, _CHANGED = 0.45, 0.85
# A pattern is a region whose residuals lean one way by this share of their deviation.
_LEAN, _CLIP = 0.7, 2
# Symptoms are new if the error has moved by this factor, or a pattern has clearly grown.
_ERROR_FACTOR, _PATTERN_FACTOR, _PATTERN_MARGIN = 1.3, 2, 12


class Log(NamedTuple):
    """Consecutive raw rows, and what the fit made of each before it learned from it."""

    rows: Data
    residuals: Array
    rejected: Array

    @classmethod
    def of(cls, rows: Data, weighed: Weighed) -> Log:
        """Return the log of one block."""
        return cls(rows, weighed.residuals, rejected(weighed))

    @classmethod
    def join(cls, logs: Sequence[Log]) -> Log:
        """Return several logs as one."""
        rows, residuals, flags = zip(*logs, strict=True)
        return cls(Data.join(rows), np.concatenate(residuals), np.concatenate(flags))

    def latest(self, count: int) -> Log:
        """Return the last rows."""
        last = slice(-count, None)
        return Log(self.rows.take(last), self.residuals[last], self.rejected[last])

    def error(self) -> float:
        """Return the deviation of the residuals, from their median size."""
        return float(np.median(sizes_of(self.residuals))) / _NORMAL_QUARTILE

    def pattern(self) -> float:
        """Return the evidence that the residuals depend on the inputs."""
        scales = np.maximum(np.median(np.abs(self.residuals), axis=0), 1e-300) / _NORMAL_QUARTILE
        leans = np.clip(self.residuals, -_CLIP * scales, _CLIP * scales) / scales
        # Unequal factors, so that outputs that move against each other don't cancel.
        lean = leans @ 0.7 ** np.arange(leans.shape[1])
        lean = (lean - lean.mean()) / max(lean.std(), 1e-12)
        sides = (side * lean - _LEAN**2 / 2 for side in (_LEAN, -_LEAN))
        return max(0.0, *(best_region(self.rows.X, scores)[1] for scores in sides))

    def cluster(self) -> Region | None:
        """Return where the rejected rows gather, if they do."""
        usual = min(max(float(self.rejected.mean()), 0.01), _SCATTERED)
        return clear_region(self.rows.X, share_scores(self.rejected, usual, (1 + usual) / 2))


class Symptoms(NamedTuple):
    """How well a fit is doing, in two numbers."""

    error: float
    pattern: float

    @classmethod
    def of(cls, log: Log) -> Symptoms:
        """Measure them."""
        return cls(log.error(), log.pattern())

    @property
    def has_pattern(self) -> bool:
        """Whether the residuals clearly depend on the inputs."""
        return self.pattern > _PATTERN_MARGIN

    def differ_from(self, before: Symptoms) -> bool:
        """Return whether the data aren't what they were when `before` was measured."""
        return (
            max(self.error, before.error) > _ERROR_FACTOR * min(self.error, before.error)
            or self.pattern > _PATTERN_FACTOR * before.pattern + _PATTERN_MARGIN
        )


class Spell(NamedTuple):
    """A region in which most rows have been rejected, since some row's number."""

    region: Region
    since: int
    contested: bool = False  # a challenger has been tuned for it

    def outvoted(self, sample: Sample, forget: float) -> Array:
        """Return which of the sampled rows the spell contradicts, if it is a change."""
        inside, is_new = self.region.holds(sample.data.X), sample.numbers >= self.since
        if forget == 1:  # inputs that have only moved on say nothing of where they were
            return np.asarray(inside & ~is_new & within_reach(sample.data.X, inside & is_new))
        return np.asarray(inside & ~is_new)

    @classmethod
    def found(cls, log: Log, now: int, earlier: Spell | None) -> Spell | None:
        """Return the spell that the log ends in, which may continue an earlier one."""
        X, scores = log.rows.X, share_scores(log.rejected, _SCATTERED, _CHANGED)
        region = clear_region(X, scores)
        if region is None:
            return None
        inside = region.holds(X)
        from_each_row = np.cumsum((scores * inside)[::-1])
        if from_each_row[len(scores) // 4] < 0:  # it is over
            return None
        if earlier is not None and earlier.region.holds(X)[inside].mean() > 0.5:
            return earlier._replace(region=region)
        return cls(region, now - 1 - int(np.argmax(from_each_row)))

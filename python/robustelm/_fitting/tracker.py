"""A stream's state once it is tuned, and what one block of rows does to it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from robustelm._fitting.estimate import Errors, Estimate
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._settings.methods import Ridge
from robustelm._types import Array

# A block is an eighth of what the stream remembers, so the fit is never much out of date.
_FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS = 32, 1_024
# A block is suspect if more of it is far from the fit than 40 % of outliers could explain.
_FAR, _SUSPECT_SHARE = 2.5, 0.7
# If the noise falls to this share of the warm-up's, the stream was tuned on something else.
_MISTUNED = 0.25

Block = tuple[Data, Array]  # rows, and their residuals when they arrived


class Tracking(NamedTuple):
    """What stays the same for a stream's whole life."""

    intercept: bool
    forget: float
    window: int  # how many of the latest rows are kept
    threads: int


@dataclass(frozen=True, eq=False)
class Tracker:
    """Immutable, so that a failed update can't leave it half changed."""

    estimate: Estimate
    sums: Array
    tracking: Tracking
    remembered: float  # the rows in the sums, as decayed
    tuned_deviation: float
    recent: tuple[Block, ...] = ()
    uncalibrated: int = 0  # rows since the noise was last measured
    suspects: tuple[Block, ...] = ()  # an unbroken run of them, held out of the sums
    suspect_rows: int = 0

    @classmethod
    def of(cls, pilot: Model, rows: Data, tracking: Tracking) -> Tracker:
        """Start from a model and the rows that it was fitted on."""
        intercept, forget, _, threads = tracking
        estimate = Estimate.of(pilot, intercept)
        errors = estimate.errors(rows, threads)
        estimate = estimate.summarised(errors)
        sums = estimate.accumulate(_decayed(rows, forget), threads)[0]
        remembered = float(np.sum(forget ** np.arange(rows.rows)))
        recent = ((rows, errors.residuals),)
        return cls(estimate, sums, tracking, remembered, estimate.deviation, recent)

    @classmethod
    def resuming(cls, model: Model, weight_unit: float, tracking: Tracking) -> Tracker:
        """Start from a model whose rows are gone, but whose residuals aren't."""
        estimate, residuals = Estimate.of(model, tracking.intercept), model.solution.residuals
        remembered = tracking.window
        if residuals is not None:
            remembered, residuals = len(residuals), residuals.reshape(len(residuals), -1)
            estimate = estimate.summarised(Errors(residuals, residuals, None, model.dtype))
        else:
            estimate = replace(estimate, cut=_FAR * estimate.deviation)
        sums = estimate.sums_behind(model._posterior, weight_unit)
        return cls(estimate, sums, tracking, remembered, estimate.deviation)

    @property
    def block_rows(self) -> int:
        """The size of the next block. It never depends on how the caller cuts the rows."""
        return min(max(int(self.remembered) // 8, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)

    @property
    def _watches_for_change(self) -> bool:
        return self.tracking.forget < 1 and not isinstance(self.estimate.method, Ridge)

    def _latest(self, blocks: tuple[Block, ...]) -> tuple[Block, ...]:
        rows = sum(len(residuals) for _, residuals in blocks)
        while rows - len(blocks[0][1]) >= self.tracking.window:
            rows, blocks = rows - len(blocks[0][1]), blocks[1:]
        return blocks

    def _errors(self) -> Errors:
        y, weights = Data.join_targets([data for data, _ in self.recent])
        residuals = np.concatenate([residuals for _, residuals in self.recent])
        return Errors(y, residuals, weights, self.estimate.dtype)

    def _is_suspect(self, residuals: Array) -> bool:
        far = np.hypot.reduce(np.abs(residuals), axis=1) > _FAR * self.estimate.deviation
        return int(np.count_nonzero(far)) > _SUSPECT_SHARE * len(far)

    def added(self, rows: Data) -> Tracker:
        """Weigh rows against the estimate, and add them to the sums or to the suspects."""
        _, forget, _, threads = self.tracking
        sums, residuals = self.estimate.accumulate(_decayed(rows, forget), threads)
        block = (rows, residuals)
        if self._watches_for_change and self._is_suspect(residuals):
            suspects = self._latest((*self.suspects, block))
            return replace(self, suspects=suspects, suspect_rows=self.suspect_rows + rows.rows)
        # A run of suspects that ends was a burst of outliers: it is dropped, and costs no memory.
        decay = forget**rows.rows
        sums += decay * self.sums
        fresh = rows.rows if forget == 1 else (1 - decay) / (1 - forget)
        return replace(
            self,
            sums=sums,
            remembered=decay * self.remembered + fresh,
            recent=self._latest((*self.recent, block)),
            uncalibrated=self.uncalibrated + rows.rows,
            suspects=(),
            suspect_rows=0,
        )

    def solved(self) -> Tracker:
        """Bring the coefficients up to date with the sums, and now and then the noise too."""
        if self.suspects:
            return self
        estimate = self.estimate.solved(self.sums, self.tracking.threads)[0]
        if self.uncalibrated < self.tracking.window // 2:
            return replace(self, estimate=estimate)
        return replace(self, estimate=estimate.calibrated(self._errors()), uncalibrated=0)

    def rows_of_a_change(self) -> list[Data]:
        """Return the rows to tune on afresh if the data have changed for good, else none."""
        if not self._watches_for_change:
            return []
        # After a half-life the suspects outweigh everything before them.
        if self.suspect_rows > max(math.log(0.5, self.tracking.forget), 2 * _FEWEST_BLOCK_ROWS):
            return [data for data, _ in self.suspects]
        if self.estimate.deviation < _MISTUNED * self.tuned_deviation:
            return [data for data, _ in self.recent[len(self.recent) // 2 :]]
        return []

    def model(self) -> Model:
        """Return the model that solves the sums."""
        errors = self._errors() if self.estimate.noise is None else None
        return self.estimate.model(self.sums, errors, self.tracking.threads)


def _decayed(rows: Data, forget: float) -> Data:
    """Return the rows weighted by their age, of which the last has none."""
    if forget == 1:
        return rows
    weights = forget ** np.arange(rows.rows - 1, -1, -1.0)
    if rows.weights is not None:
        weights *= rows.weights
    return rows._replace(weights=np.maximum(weights, 1e-300))

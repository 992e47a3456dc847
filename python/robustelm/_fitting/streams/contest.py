"""A challenger: a layer that is tuned afresh, and must predict later rows better to take over."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._fitting.residuals import Weighed
from robustelm._fitting.streams.plan import Plan
from robustelm._fitting.streams.tracker import Tracker
from robustelm._input.data import Data
from robustelm._types import Array

_FEWEST_ROWS = 64
# The gain, in standard errors, that wins before the contest's end and at it.
_EARLY_WIN, _LATE_WIN = 4.0, 2.0
# A smaller share of the loss isn't worth a jump in the predictions.
_LEAST_GAIN = 0.01
# As in `search`: the Welsch loss, at this many times the least median residual.
_LOSS_SCALE = 3


class Contest(NamedTuple):
    """Both fits learn from each block, and are scored on it before they do."""

    challenger: Tracker
    rows_left: int
    outvoted: Array | None  # if it was tuned for a lasting change: the sampled rows that it dropped
    wins_ties: bool
    sizes: Array  # (rows, 2, outputs): of the champion's residuals, and of the challenger's

    def played(self, block: Data, champion: Weighed, counts: bool, plan: Plan) -> Contest:
        """Return the contest after one more block, which is scored if it `counts`."""
        challenger, weighed = self.challenger.added(block, plan)
        contest = self._replace(challenger=challenger.solved(plan))
        if not counts:
            return contest
        sizes = np.abs(np.stack([champion.residuals, weighed.residuals], axis=1))
        rows_left = self.rows_left - block.rows
        return contest._replace(rows_left=rows_left, sizes=np.concatenate([self.sizes, sizes]))

    def conclusion(self) -> bool | None:
        """Return whether the challenger has won, or None while that is open."""
        if len(self.sizes) < _FEWEST_ROWS:
            return None
        scales = _LOSS_SCALE * np.maximum(np.median(self.sizes, axis=0).min(axis=0), 1e-300)
        losses = -np.expm1(-((np.minimum(self.sizes, 10 * scales) / scales) ** 2)).mean(axis=2)
        gains = losses[:, 0] - losses[:, 1]
        gain, error = gains.mean(), gains.std() / np.sqrt(len(gains))
        is_over = self.rows_left <= 0
        margin = max((_LATE_WIN if is_over else _EARLY_WIN) * error, _LEAST_GAIN * losses.mean())
        if abs(gain) > margin:
            return bool(gain > 0)
        return self.wins_ties if is_over else None

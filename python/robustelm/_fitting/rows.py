"""A sample of rows that arrive in pieces, and the size of their weights."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from robustelm._input.data import Data
from robustelm._settings.methods import Method
from robustelm._types import Array


def mean_weight(weights: Array | None) -> float:
    """Return the mean of the weights that aren't 0, whose sum may overflow."""
    if weights is None or not weights.any():
        return 1.0
    return float(weights.max() * (np.sum(weights / weights.max()) / np.count_nonzero(weights)))


def weight_divisor(mean: float, method: Method) -> float:
    """Return what brings weights of an extreme mean near 1, if only their ratios matter; else 1.

    A chosen ridge is kept in the units of the weights, where it could otherwise overflow.
    """
    only_ratios = method._is_automatic() and not method._has_given_ridge
    return mean if only_ratios and not 1e-100 < mean < 1e100 else 1.0


@dataclass(frozen=True, eq=False)
class Sample:
    """Every row draws a random key, and those of least key stay; so samples merge exactly.

    A row's key is ``log(u) + number * log(forget)``, with u uniform. Its chance to stay is then in
    proportion to its decayed weight, as in priority sampling (Duffield, Lund and Thorup, 2007).
    """

    data: Data
    keys: Array  # ascending
    numbers: Array  # each row's place among those seen
    capacity: int
    rows_seen: int
    mean_weight: float  # of the rows seen
    has_gaps: bool  # in the rows seen

    @classmethod
    def of(
        cls,
        data: Data,
        random: np.random.Generator,
        capacity: int,
        first: int = 0,
        forget: float = 1.0,
    ) -> Sample:
        """Sample a chunk whose weights are positive, and share no memory with it."""
        numbers = first + np.arange(data.rows)
        keys = np.log(random.random(data.rows) + 1e-300) + numbers * math.log(forget)
        weight = mean_weight(data.weights)
        return cls(data, keys, numbers, capacity, data.rows, weight, data.has_gaps())._least()

    @property
    def is_full(self) -> bool:
        """Whether it has as many rows as it may keep."""
        return len(self.keys) == self.capacity

    def require_rows(self) -> Sample:
        """Raise unless it has seen something to fit."""
        if not self.rows_seen:
            raise ValueError("there are no rows, or sample_weight is zero for every row")
        return self

    def take(self, rows: Array | slice) -> Sample:
        """Return the sample with only these of its rows."""
        data = self.data.take(rows)
        return replace(self, data=data, keys=self.keys[rows], numbers=self.numbers[rows])

    def without(self, dropped: Array) -> Sample:
        """Return the sample without the rows of a mask."""
        return self.take(np.flatnonzero(~dropped))

    def _least(self) -> Sample:
        rows = np.arange(len(self.keys))
        if len(rows) > self.capacity:
            rows = np.argpartition(self.keys, self.capacity)[: self.capacity]
        return self.take(rows[np.argsort(self.keys[rows], kind="stable")])

    @staticmethod
    def merge(*samples: Sample) -> Sample:
        """Return the sample of all the rows that these have seen."""
        for sample in samples[1:]:
            sample.data.require_like(samples[0].data)
        # A full sample's last key bounds those that can stay, which spares copying most others.
        bound = min((s.keys[-1] for s in samples if s.is_full), default=np.inf)
        parts = [s.take(slice(np.searchsorted(s.keys, bound, side="right"))) for s in samples]
        seen = sum(part.rows_seen for part in parts)
        return Sample(
            Data.join([part.data for part in parts]),
            np.concatenate([part.keys for part in parts]),
            np.concatenate([part.numbers for part in parts]),
            min(part.capacity for part in parts),
            seen,
            sum(part.mean_weight * (part.rows_seen / max(seen, 1)) for part in parts),
            any(part.has_gaps for part in parts),
        )._least()

    def decays(self, now: int, forget: float) -> Array:
        """Return the decayed weight of the rows that each stands for, but at most a new row's."""
        logs = (now - 1 - self.numbers) * math.log(forget)
        if self.is_full:
            logs = np.maximum(logs, (now - 1) * math.log(forget) - self.keys[-1])
        return np.asarray(np.exp(np.minimum(logs, 0)))

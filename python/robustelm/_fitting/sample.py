"""A uniform sample of rows that arrive in pieces, in any order."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from robustelm._fitting.memory import Needs
from robustelm._input.data import Data
from robustelm._settings.options import Options
from robustelm._types import Array

# Fewer rows tune badly, whatever max_memory says; more gain nothing that the passes don't.
_FEWEST_ROWS, _MOST_ROWS = 4_096, 32_768
_DEFAULT_BYTES = 128e6


def _capacity(data: Data, options: Options) -> int:
    needs = Needs.of(
        options.for_inputs(data.X).for_core(), _MOST_ROWS, data.X.shape[1], data.y.shape[1]
    )
    room = min(options.max_memory or _DEFAULT_BYTES, _DEFAULT_BYTES) - needs.fixed
    return int(np.clip(room / needs.per_row, max(_FEWEST_ROWS, 4 * needs.features), _MOST_ROWS))


@dataclass(frozen=True, eq=False)
class Sample:
    """Every row draws a random key, and those of least key stay; so samples merge exactly."""

    data: Data
    keys: Array  # ascending
    capacity: int
    rows_seen: int
    weight_seen: float

    @classmethod
    def of(cls, data: Data, random: np.random.Generator, options: Options) -> Sample:
        """Sample one chunk, whose weights are positive. It shares no memory with the chunk."""
        weight = data.rows if data.weights is None else float(data.weights.sum())
        whole = cls(data, random.random(data.rows), _capacity(data, options), data.rows, weight)
        return whole._least()

    def _least(self) -> Sample:
        rows = np.arange(len(self.keys))
        if len(rows) > self.capacity:
            rows = np.argpartition(self.keys, self.capacity)[: self.capacity]
        rows = rows[np.argsort(self.keys[rows], kind="stable")]
        return Sample(
            self.data.take(rows), self.keys[rows], self.capacity, self.rows_seen, self.weight_seen
        )

    @staticmethod
    def merge(*samples: Sample) -> Sample:
        """Return the sample of all the rows that these have seen."""
        for sample in samples[1:]:
            sample.data.require_like(samples[0].data)
        # A full sample's last key bounds those that can stay, which spares copying most others.
        bound = min((s.keys[-1] for s in samples if len(s.keys) == s.capacity), default=1.0)
        parts = [(s, slice(np.searchsorted(s.keys, bound, side="right"))) for s in samples]
        return Sample(
            Data.join([sample.data.take(rows) for sample, rows in parts]),
            np.concatenate([sample.keys[rows] for sample, rows in parts]),
            samples[0].capacity,
            sum(sample.rows_seen for sample in samples),
            sum(sample.weight_seen for sample in samples),
        )._least()

"""What stays the same for a stream's whole life, and the spans of rows that follow from it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import method_from_state, method_state
from robustelm._settings.options import Options
from robustelm._settings.rules import is_auto
from robustelm._support.state import Reader, State
from robustelm._types import Array, Automatic

_SHORTEST_WARMUP, _LONGEST_WARMUP, _LARGEST_SAMPLE = 512, 4_096, 8_192
_LEAST_EFFORT, _ROUTINE_EFFORT = 0.1, 0.15


def _span(forget: float, most: int) -> int:
    """Return how many equal rows hold as much information as the decayed ones do, within limits."""
    return min(max(int(2 / (1 - forget)), _SHORTEST_WARMUP), most) if forget < 1 else most


class Plan(NamedTuple):
    """A stream's arguments, checked."""

    options: Options
    forget: float
    warmup: int

    @classmethod
    def of(cls, options: Options, forget: float, warmup: int | Automatic) -> Plan:
        """Resolve what is automatic."""
        assert options.hidden is not None
        # Cells can't follow later rows, so a stream has them only when it is asked to.
        if is_auto(options.hidden.cells):
            options = options._replace(hidden=options.hidden._copy(cells=0))
        rows = _span(forget, _LONGEST_WARMUP) if isinstance(warmup, str) else int(warmup)
        return cls(options, float(forget), rows)

    @property
    def window(self) -> int:
        """The number of the latest rows on which the noise is measured."""
        return max(self.warmup, _SHORTEST_WARMUP)

    @property
    def capacity(self) -> int:
        """The most raw rows that the sample keeps."""
        return max(self.warmup, _span(self.forget, _LARGEST_SAMPLE))

    def tuning(self, routine: bool) -> Options:
        """Return the options of a tuning.

        It spends less if it is `routine`, with no sign of trouble, or if a short memory needs many.
        """
        method = self.options.method
        if not method._traits.self_tuning:
            return self.options
        share = min(
            _span(self.forget, _LARGEST_SAMPLE) / _LARGEST_SAMPLE, _ROUTINE_EFFORT if routine else 1
        )
        effort = max(share, _LEAST_EFFORT) * method.get_params()["effort"]
        return self.options._replace(method=method._copy(effort=effort))

    @property
    def retunes(self) -> bool:
        """Whether the layer may be replaced. A given ridge stays the batch solution instead."""
        method = self.options.method
        return method._traits.robust or method._is_automatic()

    def decays(self, rows: int) -> Array | None:
        """Return the factors on consecutive rows, of which the last is new."""
        return None if self.forget == 1 else self.forget ** np.arange(rows - 1, -1, -1.0)

    def mass(self, rows: float) -> float:
        """Return the sum of the factors on that many rows."""
        return rows if self.forget == 1 else (1 - self.forget**rows) / (1 - self.forget)

    def half_life(self, rows: float) -> float:
        """Return how many of the latest of that many rows weigh as much as all the others."""
        if self.forget == 1:
            return rows / 2
        return math.log((1 + self.forget**rows) / 2, self.forget)

    def state(self) -> State:
        """Return the plain values that it is pickled as."""
        options = self.options
        assert options.hidden is not None
        return {
            "method": method_state(options.method),
            "hidden": options.hidden.get_params(),
            "intercept": options.intercept,
            "dtype": None if options.dtype is None else options.dtype.name,
            "seed": options.seed,
            "threads": options.threads,
            "missing": options.missing,
            "forget": self.forget,
            "warmup": self.warmup,
        }

    @classmethod
    def from_state(cls, reader: Reader) -> Plan:
        """Rebuild a plan."""
        options = Options.of(
            method_from_state(reader.part("method")),
            Hidden(**reader.field("hidden", dict)),
            reader.field("intercept", bool),
            reader.field("dtype", str, type(None)),
            random_state=reader.field("seed", int),
            n_threads=reader.field("threads", int) or None,
            missing=reader.field("missing", str),
        )
        return cls(options, reader.number("forget", 0, 1), reader.field("warmup", int))

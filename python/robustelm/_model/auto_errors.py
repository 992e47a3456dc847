"""What Auto has learnt about its targets; cpp/errors/mixture.hpp describes it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._model.cells import read_cells
from robustelm._support.lazy import lazy
from robustelm._support.state import Reader, State
from robustelm._types import FLOAT64, Array, CoreInputs

if TYPE_CHECKING:
    from robustelm._core import ErrorEvaluator

MOST_LOG_SPREAD = 2.5  # kMostLogSpread

# In the order of the core's `Cause`.
CAUSES = (
    "a placeholder",
    "too large by a power of ten",
    "too small by a power of ten",
    "the wrong sign",
    "likely another row's value",
    "unexplained",
)


class Forecast(NamedTuple):
    """What is expected of some rows. Both have shape (rows, outputs)."""

    means: Array
    widenings: Array  # a factor on the noise


class QuantileTable(NamedTuple):
    """One output's quantiles on a grid.

    A row's are bilinear in its mean and widening, both clipped to the grid. To that is added what
    clipping took off the mean. They are then rounded if `whole`, and clipped to `low` and `high`.
    """

    means: Array
    widenings: Array
    table: Array  # (means, widenings, shares)
    whole: bool
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class AutoErrors:
    """Each output's family, noise and kinds of error. It takes the core's fields as keywords."""

    outputs: list[dict[str, Array]]
    spread: State  # a cell layer
    columns: int  # of the encoded inputs

    @lazy
    def evaluator(self) -> ErrorEvaluator:
        """The core's form."""
        return _native.core.ErrorEvaluator(self.state(), self.columns)

    @property
    def deviation(self) -> float:
        """The deviation of the sound rows' errors; with several outputs, the norm of theirs."""
        return float(np.hypot.reduce([output["deviation"][0] for output in self.outputs]))

    @property
    def sensitivity(self) -> float | None:
        """The share of copied values that would be flagged, in the output where that is least.

        It is None for a model that was saved in format 1 or 2.
        """
        if any("sensitivity" not in output for output in self.outputs):
            return None
        return min(float(output["sensitivity"][0]) for output in self.outputs)

    def forecast(self, X: CoreInputs, means: Array, leverages: Array, threads: int) -> Forecast:
        """Return the forecast of new rows, from their predictions of shape (rows, outputs)."""
        return Forecast(means, self.evaluator.widenings(X, leverages, threads))

    def interval(self, forecast: Forecast, coverage: float, threads: int) -> tuple[Array, Array]:
        """Return the low and the high ends, each of shape (rows, outputs)."""
        return self.evaluator.intervals(*forecast, coverage, threads)

    def quantiles(self, forecast: Forecast, shares: Array, threads: int) -> Array:
        """Return the quantiles of the sound targets, of shape (rows, outputs, shares)."""
        found = [self.evaluator.quantiles(*forecast, share, threads) for share in shares]
        return np.stack(found, axis=-1)

    def quantile_table(self, output: int, shares: Array) -> QuantileTable | None:
        """Return what `quantiles` looks up; None for a model that was saved in format 1 or 2."""
        fields = self.evaluator.quantile_table(output, shares)
        if fields is None:
            return None
        means, widenings = fields["means"], fields["widenings"]
        table = fields["table"].reshape(len(means), len(widenings), len(shares))
        step, low, high = (float(fields[name][0]) for name in ("step", "low", "high"))
        return QuantileTable(means, widenings, table, step > 0, low, high)

    def doubts(self, forecast: Forecast, y: Array, threads: int) -> tuple[Array, Array]:
        """Return each row's probability of being wrong, and the likeliest of `CAUSES`."""
        return self.evaluator.doubts(*forecast, y, threads)

    def relearned(self, forecast: Forecast, y: Array, weights: Array | None) -> AutoErrors:
        """Return the errors after learning from other rows, with the same families."""
        return replace(self, outputs=self.evaluator.relearned(*forecast, y, weights))

    def state(self) -> State:
        """Return the fields, as they are saved and as the core reads them."""
        return {"outputs": self.outputs, "spread": self.spread, "columns": self.columns}

    def __reduce__(self) -> tuple[Any, ...]:
        return AutoErrors, (self.outputs, self.spread, self.columns)

    @classmethod
    def from_state(cls, reader: Reader, outputs: int) -> AutoErrors:
        """Return the errors of that many outputs, or raise ValueError."""
        parts = zip(reader.parts("outputs"), reader.items("outputs", dict), strict=True)
        errors = cls(
            [{key: part.array(key, None, dtype=FLOAT64) for key in keys} for part, keys in parts],
            read_cells(reader.part("spread"), outputs),
            int(reader.number("columns", 1, 2**62)),
        )
        _ = errors.evaluator  # the core checks the rest
        return errors

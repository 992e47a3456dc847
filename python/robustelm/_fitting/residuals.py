"""What an estimate made of some rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.data import Data
from robustelm._model.auto_errors import Forecast
from robustelm._model.conclusion import Conclusion
from robustelm._model.simple_errors import SimpleErrors
from robustelm._support.state import Reader, State
from robustelm._types import Array


class Weighed(NamedTuple):
    """Some rows, against an estimate."""

    residuals: Array  # (rows, outputs)
    factors: Array  # the method's, on the sample weights
    forecast: Forecast | None  # only under Auto's errors

    @classmethod
    def of(cls, residuals: Array, factors: Array, means: Array, widenings: Array) -> Weighed:
        """Wrap the core's result."""
        return cls(residuals, factors, Forecast(means, widenings) if len(means) else None)


class Residuals(NamedTuple):
    """Some rows' targets and residuals, which stand in for those of all rows."""

    y: Array  # (rows, outputs)
    values: Array
    weights: Array | None
    dtype: np.dtype[Any]
    forecast: Forecast | None = None

    @classmethod
    def join(cls, parts: Sequence[Residuals]) -> Residuals:
        """Return those of several blocks of rows."""
        y, weights = Data.join_targets([Data(None, p.y, p.weights, False, None) for p in parts])
        forecasts = [part.forecast for part in parts if part.forecast]
        joined = Forecast(*map(np.concatenate, zip(*forecasts, strict=True))) if forecasts else None
        return cls(y, np.concatenate([p.values for p in parts]), weights, parts[0].dtype, joined)

    def conclude(self) -> Conclusion:
        """Fit the papers' methods' noise to them. Solution calls this when it is first asked."""
        fields = _native.core.judge_residuals(self.y, self.values, self.weights, self.dtype)
        return Conclusion(SimpleErrors(**fields["noise"]), None)

    def state(self) -> State:
        """Return the plain values that they are pickled as."""
        forecast = None if self.forecast is None else np.array(self.forecast)
        return {"y": self.y, "values": self.values, "weights": self.weights, "forecast": forecast}

    @classmethod
    def from_state(cls, reader: Reader, dtype: np.dtype[Any]) -> Residuals:
        """Rebuild them."""
        y = reader.array("y", None, None)
        return cls(
            y,
            reader.array("values", *y.shape, finite=False),
            reader.array("weights", len(y)) if reader.has("weights") else None,
            dtype,
            Forecast(*reader.array("forecast", 2, *y.shape)) if reader.has("forecast") else None,
        )

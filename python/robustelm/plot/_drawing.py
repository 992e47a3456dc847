"""What the plots share."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from robustelm._model.judgement import Judgement
from robustelm._model.model import Model
from robustelm._settings.rules import OPEN_SHARE
from robustelm._types import Array, Table

# For users' text, in which a $ is a dollar.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}


def require_kind(name: str, value: object, *kinds: type) -> None:
    """Raise unless an argument is of one of the library's classes."""
    if not isinstance(value, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        hint = "; pass its model_" if hasattr(type(value), "model_") else ""
        raise TypeError(f"{name} must be a robustelm {wanted}; got {type(value).__name__}{hint}")


def axes_or_new(ax: Axes | None) -> Axes:
    """Return the caller's axes, or those of a new figure."""
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


class Rows(NamedTuple):
    """One output of some judged rows."""

    observed: Array
    expected: Array
    low: Array
    high: Array
    judged: Judgement
    targets: Array  # of every output

    @classmethod
    def of(cls, model: Model, X: Table, y: Table, output: int, coverage: float = 0.9) -> Rows:
        """Judge the caller's rows."""
        require_kind("model", model, Model)
        OPEN_SHARE.check("coverage", coverage)
        observed, forecast = model._observed(X, y, 0)
        judged = forecast.judge(observed, coverage)
        if not len(observed):
            raise ValueError("X has no rows")
        if not isinstance(output, Integral) or not 0 <= output < observed.shape[1]:
            raise ValueError(f"output must be from 0 to {observed.shape[1] - 1}; got {output}")
        tables = (observed, judged.expected, judged.low, judged.high)
        own, expected, low, high = (table[:, output] for table in tables)
        return cls(own, expected, low, high, judged, observed)


def scatter(ax: Axes, x: Array, y: Array, flagged: Array) -> None:
    """Draw rows as points, the flagged ones apart. Many are drawn smaller."""
    size = float(np.clip(1e4 / max(len(x), 1), 2, 10))
    label = f"trusted ({np.sum(~flagged):,})"
    ax.scatter(x[~flagged], y[~flagged], s=size, alpha=0.6, linewidths=0, label=label)
    label = f"flagged ({np.sum(flagged):,})"
    style: dict[str, Any] = {"c": "tab:red", "marker": "x", "linewidths": 0.8}
    ax.scatter(x[flagged], y[flagged], s=1.6 * size, label=label, **style)

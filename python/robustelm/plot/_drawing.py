"""What the plots share."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, FuncFormatter, LogLocator, NullFormatter

from robustelm._model.model import Model
from robustelm._model.verdicts import Verdicts
from robustelm._settings.rules import OPEN_SHARE
from robustelm._support.text import figure, label
from robustelm._support.view import View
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


def use_symlog(ax: Axes, name: Literal["x", "y"], size: float) -> None:
    """Make an axis linear up to about that size, and logarithmic beyond."""
    linear = 10 ** np.ceil(np.log10(max(size, 1e-250)))
    axis = getattr(ax, f"{name}axis")
    getattr(ax, f"set_{name}scale")("symlog", linthresh=linear, linscale=1.5)
    ax.autoscale(axis=name)
    ticks = [tick for tick in axis.get_majorticklocs() if tick == 0 or abs(tick) > linear / 2]
    axis.set_major_locator(FixedLocator(ticks))
    axis.set_major_formatter(FuncFormatter(lambda tick, _: figure(tick)))


def finish_axis(ax: Axes, name: Literal["x", "y"], title: str, view: View, values: Array) -> None:
    """Give an axis its view's scale and its title, which owns up to values drawn at the edge."""
    axis = getattr(ax, f"{name}axis")
    if view.low > view.unit > 0:
        getattr(ax, f"set_{name}scale")("log")
        if view.high < 300 * view.low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda tick, _: figure(tick)))
        axis.set_minor_formatter(NullFormatter())
    elif view.unit:
        use_symlog(ax, name, view.unit)
    beyond = np.count_nonzero(view.placed(values) != values)
    note = f"\n({beyond:,} far off, and drawn at the edge)" if beyond else ""
    axis.set_label_text(title + note, **VERBATIM)


def _target_name(y: Table, output: int) -> str:
    names = getattr(y, "column_names", getattr(y, "columns", None))
    name = getattr(y, "name", None) if names is None else names[output]
    return label(name) if isinstance(name, str) and name else "y"


def _as_in_the_fit(model: Model, observed: Array, judged: Verdicts) -> Verdicts:
    """Give the training rows the fit's own flags, which its summary counts.

    The finished model has learnt from those rows, so it would doubt fewer of them.
    """
    residuals, outliers = model.solution.residuals, model.solution.outliers
    if residuals is None or outliers is None or len(outliers) != len(observed):
        return judged
    residuals = residuals.reshape(observed.shape)
    slack = 1e-2 * (judged.high - judged.low) + 1e-5 * np.abs(observed)
    if not (np.abs(observed - judged.expected - residuals) <= slack).all():
        return judged
    probability = judged.probability.clip(0.501 * outliers, np.where(outliers, 1, 0.5))
    return judged._replace(probability=probability)


class Rows(NamedTuple):
    """One output of some judged rows."""

    observed: Array
    expected: Array
    low: Array
    high: Array
    judged: Verdicts
    targets: Array  # of every output
    name: str  # of the target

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
        judged = _as_in_the_fit(model, observed, judged)
        tables = (observed, judged.expected, judged.low, judged.high)
        own, expected, low, high = (table[:, output] for table in tables)
        return cls(own, expected, low, high, judged, observed, _target_name(y, output))

    def view(self) -> View:
        """Return the scale that suits the sound targets."""
        return View.of(np.append(self.observed[~self.judged.flagged], self.expected), self.observed)


def scatter(ax: Axes, x: Array, y: Array, flagged: Array) -> None:
    """Draw rows as points, the flagged ones apart. Many are drawn smaller."""
    size = float(np.clip(1e4 / max(len(x), 1), 2, 10))
    trusted, doubted = f"trusted ({np.sum(~flagged):,})", f"flagged ({np.sum(flagged):,})"
    ax.scatter(x[~flagged], y[~flagged], s=size, alpha=0.6, linewidths=0, label=trusted)
    style: dict[str, Any] = {"c": "tab:red", "marker": "x", "linewidths": 0.8}
    ax.scatter(x[flagged], y[flagged], s=1.6 * size, label=doubted, **style)


def legend_above(ax: Axes) -> None:
    """Put the legend where it hides no row."""
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)

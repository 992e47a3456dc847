"""Plots of rows against a model."""

from __future__ import annotations

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator

from robustelm._model.model import Model
from robustelm._settings.rules import COUNT
from robustelm._types import Table
from robustelm.plot._drawing import Rows, axes_or_new, scatter


def _use_symlog(ax: Axes, name: Literal["x", "y"], size: float) -> None:
    """Make an axis linear up to about that size, and logarithmic beyond."""
    linear = 10 ** np.ceil(np.log10(max(size, 1e-300)))
    set_scale, axis = (ax.set_xscale, ax.xaxis) if name == "x" else (ax.set_yscale, ax.yaxis)
    set_scale("symlog", linthresh=linear, linscale=2)
    ax.autoscale(axis=name)
    ticks = [tick for tick in axis.get_majorticklocs() if tick == 0 or abs(tick) > linear / 2]
    axis.set_major_locator(FixedLocator(ticks))


def predictions(
    model: Model, X: Table, y: Table, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Plot predicted against observed targets, and mark the rows that look wrong.

    Parameters
    ----------
    model : Model
    X : table of shape (n_rows, n_features)
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
    output : int
        The column of y to show.
    ax : matplotlib.axes.Axes, optional
    """
    rows, ax = Rows.of(model, X, y, output), axes_or_new(ax)
    scatter(ax, rows.observed, rows.expected, rows.judged.flagged)
    ends = [rows.expected.min(), rows.expected.max()]
    ax.plot(ends, ends, color="black", linewidth=0.8)
    ax.set(xlabel="observed", ylabel="predicted")
    ax.legend()
    return ax


def residuals(
    model: Model,
    X: Table,
    y: Table,
    *,
    coverage: float = 0.9,
    output: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot residuals against predictions, over the interval that the fitted noise gives each row.

    The vertical axis is linear near the noise and logarithmic beyond, so outliers don't hide it.

    Parameters
    ----------
    model, X, y, output, ax
        As in `predictions`.
    coverage : float
        Of the interval.
    """
    observed, expected, low, high, judged, _ = Rows.of(model, X, y, output, coverage)
    ax, order = axes_or_new(ax), np.argsort(expected)
    below, above, label = low - expected, high - expected, f"{coverage:.0%} interval"
    ax.fill_between(expected[order], below[order], above[order], color="0.85", lw=0, label=label)
    scatter(ax, expected, observed - expected, judged.flagged)
    _use_symlog(ax, "y", float(np.median(high - low)) / 2)
    ax.set(xlabel="predicted", ylabel="observed - predicted")
    ax.legend()
    return ax


def doubtful(
    model: Model,
    X: Table,
    y: Table,
    *,
    top: int = 20,
    coverage: float = 0.9,
    output: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot the first rows of `Model.review`: what was observed, what was expected, and the cause.

    Where the values differ by powers of ten, the axis is logarithmic away from 0.

    Parameters
    ----------
    model, X, y, output, ax
        As in `predictions`.
    top : int
        The number of rows.
    coverage : float
        Of the interval.
    """
    COUNT.check("top", top)
    *values, judged, targets = Rows.of(model, X, y, output, coverage)
    worst = judged.ranking(targets)[:top]
    observed, expected, low, high = (each[worst] for each in values)
    ax, lines = axes_or_new(ax), np.arange(len(worst))
    ax.hlines(lines, expected, observed, color="0.8", linewidth=0.8, zorder=0)
    ax.hlines(lines, low, high, linewidth=6, alpha=0.4, label=f"{coverage:.0%} interval")
    ax.plot(expected, lines, "o", markersize=4, label="expected")
    ax.plot(observed, lines, "x", color="tab:red", label="observed")
    causes = zip(worst, judged.cause_names()[worst], strict=True)
    ax.set_yticks(lines, [f"row {row}: {cause or 'likely sound'}" for row, cause in causes])
    ax.set_ylim(len(worst) - 0.5, -0.5)
    usual = float(np.median(np.maximum(np.abs(low), np.abs(high))))
    if np.abs(observed).max() > 20 * usual:
        _use_symlog(ax, "x", usual / 100)
    ax.set_xlabel("target")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return ax

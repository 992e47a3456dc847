"""Plots of what a model's columns do."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from robustelm._input.frame import Frame, as_frame
from robustelm._input.reading import read
from robustelm._input.values import DATES, DURATIONS, ZONED_DATES
from robustelm._model.classifier import Classifier
from robustelm._model.model import Model
from robustelm._settings.rules import COUNT
from robustelm._support.randomness import generator
from robustelm._support.text import excerpt, label
from robustelm._support.view import View
from robustelm._types import Array, Table
from robustelm.plot._drawing import (
    VERBATIM,
    Rows,
    axes_or_new,
    finish_axis,
    legend_above,
    require_kind,
    scatter,
)

_CURVE_POINTS, _MOST_LEVELS = 100, 20
_AVERAGED_ROWS = 200
_YEAR = 365.2425 * 86_400
_CALENDAR = (1000 - 1970) * _YEAR, (9000 - 1970) * _YEAR  # with margins, in the years 1 to 9999


def importances(model: Model | Classifier, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Plot the most important columns as bars.

    Parameters
    ----------
    model : Model or Classifier
    top : int
        The most columns to show.
    ax : matplotlib.axes.Axes, optional
    """
    require_kind("model", model, Model, Classifier)
    COUNT.check("top", top)
    ax, order, columns = axes_or_new(ax), np.argsort(-model.importances)[:top], model.columns
    lines = np.arange(len(order))
    ax.bar_label(
        ax.barh(lines, model.importances[order]),
        [f"{share:.1%}" for share in model.importances[order]],
        padding=3,
    )
    ax.set_yticks(lines, [_title(columns[at].name) for at in order], **VERBATIM)
    ax.set_ylim(len(order) - 0.5, -0.5)
    ax.margins(x=0.12)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_xlabel("share of what moves the predictions")
    return ax


def _title(name: str | int) -> str:
    return label(name) if isinstance(name, str) else f"column {name}"


def _position(model: Model, column: str | int) -> int:
    names = [each.name for each in model.columns]
    if column in names:
        return names.index(column)
    if isinstance(column, (int, np.integer)) and 0 <= column < len(names):
        return int(column)
    raise ValueError(f"column must be a position or one of {excerpt(names)}; got {excerpt(column)}")


def _averages(
    model: Model, frame: Frame, at: int, grid: Array, coverage: float, output: int
) -> list[Array]:
    """Return the mean prediction and interval of some rows, with each value put in one column."""
    some = generator().permutation(len(frame))[:_AVERAGED_ROWS]
    values = np.tile(frame.values[some], (len(grid), 1))
    values[:, at] = np.repeat(grid, len(some))
    rows = frame.with_values(values)
    answers = (model.predict(rows), *model.predict_interval(rows, coverage))
    return [each.reshape(len(grid), len(some), -1)[..., output].mean(axis=1) for each in answers]


def _on_axis(kind: str, view: View, values: Array) -> tuple[Array, str]:
    """Return a column's values as Matplotlib can draw them, and a note of their unit."""
    values = view.placed(values)
    if kind not in (DATES, ZONED_DATES):
        return values, ", in seconds" * (kind == DURATIONS)
    if _CALENDAR[0] < view.low and view.high < _CALENDAR[1]:
        return (values * 1e3).astype("datetime64[ms]"), ""
    return 1970 + values / _YEAR, ", as a year"


def _curve_points(values: Array, view: View) -> Array:
    grid = np.unique(values := view.placed(values))
    if len(grid) <= _CURVE_POINTS:
        return grid
    shares = np.linspace(0, 1, _CURVE_POINTS // 2)
    return np.union1d(np.linspace(grid[0], grid[-1], len(shares)), np.quantile(values, shares))


def _vertical_view(rows: Rows, mean: Array, low: Array, high: Array) -> View:
    """Show the line, and room for its usual interval. Far from the rows that can be far wider."""
    if rows.view().unit and min(mean.min(), np.median(low), rows.expected.min()) > 0:
        bottom = mean.min() * np.median(low / mean) / 4
        return View(bottom, mean.max() * np.median(high / mean) * 4, bottom / 2)
    bottom, top = mean.min() + np.median(low - mean), mean.max() + np.median(high - mean)
    return View(bottom - (top - bottom) / 2, top + (top - bottom) / 2)


def effect(
    model: Model,
    X: Table,
    y: Table,
    column: str | int,
    *,
    coverage: float = 0.9,
    output: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot how the prediction follows one column, with the rows and the interval around it.

    The line is the mean prediction when every row is given that value in the column (the partial
    dependence). Each row is drawn as far off the line as it is off its prediction, which takes
    out the other columns' effects; one that is far off, on either axis, is drawn at the edge. A
    category shows its 20 commonest levels. Rows that lack the column are left out.

    Parameters
    ----------
    model, X, y, output, ax
        As in `predictions`.
    column : str or int
        Its name, or its position.
    coverage : float
        Of the interval.
    """
    rows, at = Rows.of(model, X, y, output, coverage), _position(model, column)
    frame, title = (
        as_frame(read(model._features.encoding.fitted_columns(X))[0]),
        _title(model.columns[at].name),
    )
    kind, values, levels = frame.column(at)
    shown = np.flatnonzero(~np.isnan(values))
    if not len(shown):
        raise ValueError(f"X has no value in {title}")
    across = View.of(values[shown], linear=kind in (DATES, ZONED_DATES))
    if levels:
        grid, counts = np.unique(values[shown], return_counts=True)
        grid = grid[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
    else:
        grid = _curve_points(values[shown], across)
    mean, low, high = _averages(model, frame, at, grid, coverage, output)
    up = _vertical_view(rows, mean, low, high)
    low, high = up.placed(low), up.placed(high)

    ax = axes_or_new(ax)
    band: dict[str, Any] = {"color": "0.85", "label": f"{coverage:.0%} interval", "zorder": 0}
    line: dict[str, Any] = {"color": "black", "label": "mean prediction"}
    if levels:
        order, places = np.argsort(mean), np.arange(len(grid))
        grid, mean, low, high = grid[order], mean[order], low[order], high[order]
        shown, level = np.nonzero(values[:, None] == grid)
        x = level + generator().uniform(-0.3, 0.3, len(shown))
        heights = mean[level]
        ax.bar(places, high - low, bottom=low, **band)
        ax.hlines(mean, places - 0.4, places + 0.4, **line)
        names = [label(levels[int(code)]) for code in grid]
        ax.set_xticks(places, names, rotation=45, ha="right", rotation_mode="anchor", **VERBATIM)
        ax.set_xlabel(title, **VERBATIM)
    else:
        heights = np.interp(values[shown], grid, mean)
        (x, unit), (grid, _) = (_on_axis(kind, across, each) for each in (values[shown], grid))
        if x.dtype.kind == "M":
            ax.tick_params(axis="x", labelrotation=30)
        ax.fill_between(grid, low, high, linewidth=0, **band)
        ax.plot(grid, mean, **line)
    # A skewed target's errors are in proportion to it, and so are the other columns' effects.
    observed, expected = rows.observed[shown], rows.expected[shown]
    heights = heights / expected * observed if up.unit else heights + (observed - expected)
    scatter(ax, x, up.placed(heights), rows.judged.flagged[shown])
    if not levels:
        finish_axis(ax, "x", title + unit, across, values[shown])
    finish_axis(ax, "y", f"{rows.name}, without the other columns' effects", up, heights)
    legend_above(ax)
    return ax

"""Plots of what a model's columns do."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from robustelm._input.frame import Frame, as_frame
from robustelm._input.reading import read
from robustelm._input.values import DATES, ZONED_DATES
from robustelm._model.classifier import Classifier
from robustelm._model.model import Model
from robustelm._settings.rules import COUNT
from robustelm._support.randomness import generator
from robustelm._support.text import excerpt, label
from robustelm._types import Array, Table
from robustelm.plot._drawing import VERBATIM, Rows, axes_or_new, require_kind, scatter

_CURVE_POINTS, _MOST_LEVELS = 100, 20
_AVERAGED_ROWS = 200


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


def _as_dates(seconds: Array) -> Array:
    return (seconds * 1e3).astype("datetime64[ms]")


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
    dependence). Each row is drawn at the line plus its own residual, which takes out the other
    columns' effects; one that is far off is drawn at the edge. A category shows its 20 commonest
    levels. Rows that lack the column are left out.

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
    frame, title = as_frame(read(X)[0]), _title(model.columns[at].name)
    kind, values, levels = frame.column(at)
    grid, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(grid):
        raise ValueError(f"X has no value in {title}")
    if levels:
        grid = grid[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
    elif len(grid) > _CURVE_POINTS:
        evenly = np.linspace(grid[0], grid[-1], _CURVE_POINTS // 2)
        grid = np.union1d(evenly, np.nanquantile(values, np.linspace(0, 1, _CURVE_POINTS // 2)))
    mean, low, high = _averages(model, frame, at, grid, coverage, output)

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
    else:
        shown = np.flatnonzero(~np.isnan(values))
        x, heights = values[shown], np.interp(values[shown], grid, mean)
        if kind in (DATES, ZONED_DATES):
            x, grid = _as_dates(x), _as_dates(grid)
            ax.tick_params(axis="x", labelrotation=30)
        ax.fill_between(grid, low, high, linewidth=0, **band)
        ax.plot(grid, mean, **line)
    reach = float(high.max() - low.min())
    heights = heights + (rows.observed - rows.expected)[shown]
    heights = np.clip(heights, low.min() - reach / 2, high.max() + reach / 2)
    scatter(ax, x, heights, rows.judged.flagged[shown])
    ax.set_xlabel(title, **VERBATIM)
    ax.set_ylabel("target, without the other columns' effects")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax

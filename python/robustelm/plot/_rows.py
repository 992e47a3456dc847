"""Plots of rows against a model."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from robustelm._model.model import Model
from robustelm._settings.rules import COUNT
from robustelm._support.text import label
from robustelm._support.view import View
from robustelm._types import Array, Table
from robustelm.plot._drawing import (
    VERBATIM,
    Rows,
    axes_or_new,
    finish_axis,
    legend_above,
    scatter,
    use_symlog,
)

_FURTHEST_RESIDUAL = 1e6  # in widths of the noise


def predictions(
    model: Model, X: Table, y: Table, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Plot predicted against observed targets, and mark the rows that look wrong.

    Skewed targets get logarithmic axes, and one that is far from all others is drawn at the edge.
    The model's training rows have the flags of ``solution.outliers``, which its summary counts.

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
    view = rows.view()
    expected = view.placed(rows.expected)
    scatter(ax, view.placed(rows.observed), expected, rows.judged.flagged)
    ends = [expected.min(), expected.max()]
    ax.plot(ends, ends, color="black", linewidth=0.8)
    finish_axis(ax, "x", f"observed {rows.name}", view, rows.observed)
    finish_axis(ax, "y", f"predicted {rows.name}", view, rows.expected)
    legend_above(ax)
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
    rows = Rows.of(model, X, y, output, coverage)
    observed, expected, low, high, judged, _, name = rows
    noise = float(np.median(high - low)) / 2 or 1e-6 * float(np.abs(expected).max()) or 1.0
    reach = min(_FURTHEST_RESIDUAL * noise, 1e280)
    across, up = rows.view(), View(-reach, reach)
    ax, order, x = axes_or_new(ax), np.argsort(expected), across.placed(expected)
    below, above = (up.placed(end - expected)[order] for end in (low, high))
    ax.fill_between(x[order], below, above, color="0.85", lw=0, label=f"{coverage:.0%} interval")
    scatter(ax, x, up.placed(observed - expected), judged.flagged)
    finish_axis(ax, "x", f"predicted {name}", across, expected)
    finish_axis(ax, "y", f"observed minus predicted {name}", up, observed - expected)
    use_symlog(ax, "y", min(noise, reach))
    legend_above(ax)
    return ax


def _row_names(X: Table, names: Table, count: int, rows: Array) -> list[str]:
    if names is None and not hasattr(X, "iloc"):
        return [f"row {row}" for row in rows]
    given = X.index if names is None else names
    if isinstance(given, str) or len(given) != count:
        raise ValueError(f"names must hold a name for each of the {count:,} rows, as a column does")
    chosen = np.asarray(given, object)[rows]
    return [f"row {name}" if isinstance(name, int) else label(name) for name in chosen]


def doubtful(
    model: Model,
    X: Table,
    y: Table,
    *,
    top: int = 20,
    names: Table = None,
    coverage: float = 0.9,
    output: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Plot the most doubtful rows: what was observed, what was expected, and the cause.

    Only a flagged row gets a cross.

    Parameters
    ----------
    model, X, y, output, ax
        As in `predictions`.
    top : int
        The number of rows.
    names : array-like of shape (n_rows,), optional
        What to call the rows. Default the index of a pandas X, or else their positions.
    coverage : float
        Of the interval.
    """
    COUNT.check("top", top)
    rows = Rows.of(model, X, y, output, coverage)
    worst = rows.judged.ranking(rows.targets)[:top]
    titles = _row_names(X, names, len(rows.observed), worst)
    view = rows.view()
    observed, expected, low, high = (view.placed(values[worst]) for values in rows[:4])
    ax, lines, flagged = axes_or_new(ax), np.arange(len(worst)), rows.judged.flagged[worst]
    ax.hlines(lines, expected, observed, color="0.8", linewidth=0.8, zorder=0)
    ax.hlines(lines, low, high, linewidth=6, alpha=0.4, label=f"{coverage:.0%} interval")
    ax.plot(expected, lines, "o", markersize=4, label="expected")
    if flagged.any():
        ax.plot(observed[flagged], lines[flagged], "x", color="tab:red", label="observed, flagged")
    if not flagged.all():
        sound = observed[~flagged], lines[~flagged]
        ax.plot(*sound, "o", color="0.4", fillstyle="none", label="observed, likely sound")
    causes = zip(titles, rows.judged.cause_names()[worst], strict=True)
    ticks = [f"{title}: {cause}" if cause else title for title, cause in causes]
    ax.set_yticks(lines, ticks, **VERBATIM)
    finish_axis(ax, "x", rows.name, view, rows.observed[worst])
    ax.set_ylim(len(worst) - 0.5, -0.5)
    legend_above(ax)
    return ax

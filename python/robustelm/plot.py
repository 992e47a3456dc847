"""Diagnostic plots. Each draws on the given or new axes and returns them. Needs ``plot`` extra."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from robustelm._extras import needs_extra
from robustelm._fitting.search import SearchResult
from robustelm._input.data import Data
from robustelm._model.model import Model
from robustelm._model.solution import Solution
from robustelm._types import Array, Table

with needs_extra("plot"):
    from matplotlib import pyplot
    from matplotlib.colors import LogNorm

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["convergence", "predictions", "residuals", "search_grid"]

_MOST_TICKS = 8


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _column(values: Array, output: int) -> Array:
    table = values.reshape(len(values), -1)
    if not 0 <= output < table.shape[1]:
        raise ValueError(f"output must be from 0 to {table.shape[1] - 1}; got {output}")
    return table[:, output]


def _judged(model: Model, X: Table, y: Table, output: int) -> tuple[Array, Array, Array]:
    """Return one output's observed and predicted values, and which rows are flagged."""
    observed = _column(Data.of(X, y).require_rows().y, output)
    flagged = model.outlier_probability(X, y) > 0.5
    return observed, _column(model.predict(X), output), flagged


def _scatter(ax: Axes, x: Array, y: Array, flagged: Array) -> None:
    ax.scatter(x[~flagged], y[~flagged], s=10, alpha=0.6, label=f"trusted ({np.sum(~flagged)})")
    label = f"flagged ({np.sum(flagged)})"
    ax.scatter(x[flagged], y[flagged], s=16, c="tab:red", marker="x", linewidths=0.8, label=label)


def predictions(
    model: Model, X: Table, y: Table, *, output: int = 0, ax: Axes | None = None
) -> Axes:
    """Plot predicted against observed targets, and mark the rows that look wrong.

    Parameters
    ----------
    model : Model
    X : array-like of shape (n_rows, n_features)
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
    output : int
        The column of y to show.
    ax : matplotlib.axes.Axes, optional
    """
    observed, predicted, flagged = _judged(model, X, y, output)
    ax = _axes(ax)
    _scatter(ax, observed, predicted, flagged)
    ends = [predicted.min(), predicted.max()]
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
    observed, predicted, flagged = _judged(model, X, y, output)
    reach = _column(model.predict_interval(X, coverage)[1], output) - predicted
    ax, order = _axes(ax), np.argsort(predicted)
    label = f"{coverage:.0%} interval"
    ax.fill_between(predicted[order], -reach[order], reach[order], color="0.85", lw=0, label=label)
    _scatter(ax, predicted, observed - predicted, flagged)
    linear = 10 ** np.ceil(np.log10(max(float(np.median(reach)), 1e-300)))
    ax.set_yscale("symlog", linthresh=linear, linscale=2)
    ax.set(xlabel="predicted", ylabel="observed - predicted")
    ax.legend()
    return ax


def convergence(fit: Model | Solution, *, ax: Axes | None = None) -> Axes:
    """Plot the objective at the start and after each step.

    Parameters
    ----------
    fit : Model or Solution
    ax : matplotlib.axes.Axes, optional
    """
    solution = fit.solution if isinstance(fit, Model) else fit
    ax = _axes(ax)
    ax.plot(
        solution.objective, marker="." if solution.n_iter < 60 else "", label=solution.method._name
    )
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="step", ylabel="objective")
    ax.legend()
    return ax


def _label_ticks(axis: Any, name: str, values: tuple[Any, ...]) -> None:
    places = range(0, len(values), -(-len(values) // _MOST_TICKS))
    labels = [f"{values[i]:.3g}" if isinstance(values[i], float) else values[i] for i in places]
    axis.set_ticks(list(places), labels)
    axis.set_label_text(name)


def search_grid(result: SearchResult, *, ax: Axes | None = None) -> Axes:
    """Plot a search's scores: a line for one setting, a heat map for two, with the best marked.

    Any further settings are held at their best values.

    Parameters
    ----------
    result : SearchResult
    ax : matplotlib.axes.Axes, optional
    """
    ax, settings = _axes(ax), list(result.grid.items())
    best = np.unravel_index(np.argmin(result.scores), result.scores.shape)
    scores = result.scores[(slice(None),) * min(len(settings), 2) + tuple(best[2:])]
    _label_ticks(ax.xaxis, *settings[0])
    if scores.ndim == 1:
        ax.plot(scores, marker=".")
        ax.set_ylabel("score")
        height = scores.min()
    else:
        norm = LogNorm() if scores.min() > 0 else None
        image = ax.imshow(scores.T, origin="lower", aspect="auto", cmap="viridis_r", norm=norm)
        ax.figure.colorbar(image, ax=ax, label="score")
        _label_ticks(ax.yaxis, *settings[1])
        height = best[1]
    ax.plot(best[0], height, "*", color="tab:red", markersize=12, label="best")
    ax.legend()
    return ax

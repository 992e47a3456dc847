"""Plots of how a fit or a search went."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from robustelm._fitting.search import SearchResult
from robustelm._model.model import Model
from robustelm._model.solution import Solution
from robustelm.plot._drawing import axes_or_new, require_kind

_MOST_TICKS = 8


def convergence(fit: Model | Solution, *, ax: Axes | None = None) -> Axes:
    """Plot the objective at the start and after each step.

    Parameters
    ----------
    fit : Model or Solution
    ax : matplotlib.axes.Axes, optional
    """
    require_kind("fit", fit, Model, Solution)
    solution = fit.solution if isinstance(fit, Model) else fit
    ax = axes_or_new(ax)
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
    require_kind("result", result, SearchResult)
    ax, settings = axes_or_new(ax), list(result.grid.items())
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

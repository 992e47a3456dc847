"""The paper's Figures 1 to 4."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from bench.report import Arrays, legend_above, panels
from bench.reselm_paper.experiments import Errors
from bench.reselm_paper.protocol import METHODS, SIGMA_GRID
from bench.reselm_paper.tables import Means, our_means

_SIGMA = "\N{GREEK SMALL LETTER SIGMA}"


def loss() -> Figure:
    figure, (panel,) = panels(1, 1)
    residuals = np.linspace(-3, 3, 301)
    for sigma in (0.4, 0.6, 0.8, 1.0):
        losses = -(sigma**2) * np.expm1(-((residuals / sigma) ** 2))
        panel.plot(residuals, losses, label=f"{_SIGMA} = {sigma}")
    panel.set(xlabel="Residual", ylabel="Loss")
    legend_above(figure)
    return figure


def against_outliers(errors: Errors, names: Sequence[str], theirs: Means) -> Figure:
    """Plot our means as lines, and any published ones as dots."""
    figure, axes = panels(2 if len(names) > 2 else 1, max(2, math.ceil(len(names) / 2)))
    ours = our_means(errors)
    for panel, name in zip(axes, names, strict=False):
        known = [percent for percent in errors.percents if (name, percent) in theirs]
        for method in METHODS:
            means = [ours[name, percent][method] for percent in errors.percents]
            (line,) = panel.plot(errors.percents, means, label=method)
            dots = [theirs[name, percent][method] for percent in known]
            panel.plot(known, dots, ".", color=line.get_color())
        panel.set(title=name, xlabel="Outliers, %")
    figure.supylabel("Test RMSE", fontsize="medium")
    legend_above(figure)
    return figure


def _curves(label: str, values: Sequence[float], errors: Arrays) -> Figure:
    """Plot the mean over the splits, in a band of one standard error."""
    figure, axes = panels(1, len(errors))
    for panel, (name, splits) in zip(axes, errors.items(), strict=True):
        mean, margin = splits.mean(axis=0), splits.std(axis=0, ddof=1) / math.sqrt(len(splits))
        panel.plot(values, mean, ".-")
        panel.fill_between(values, mean - margin, mean + margin, alpha=0.2)
        panel.set(title=name, xlabel=label)
    axes[0].set_ylabel("Test RMSE")
    return figure


def against_width(widths: Sequence[int], errors: Arrays) -> Figure:
    return _curves("Hidden nodes L", widths, errors)


def against_sigma(errors: Errors, names: Sequence[str]) -> Figure:
    at_best_C = {name: errors.grids[name, 0]["RESELM"].min(axis=1) for name in names}
    return _curves(_SIGMA, SIGMA_GRID, at_best_C)

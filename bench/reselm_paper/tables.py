"""Table I, and its comparison with the published one."""

from __future__ import annotations

import math
from collections import Counter

from bench.report import markdown_table, published
from bench.reselm_paper.experiments import Errors
from bench.reselm_paper.protocol import METHODS
from reference.data import geometric_mean

COMPARED_PERCENTS = (0, 20, 40)

Means = dict[tuple[str, int], dict[str, float]]


def our_means(errors: Errors, shared: bool = False) -> Means:
    return {
        cell: {method: errors.picked(*cell, method, shared).mean() for method in METHODS}
        for cell in errors.grids
    }


def published_means(errors: Errors) -> Means:
    """Return the published RMSEs of those sets and levels that we ran too."""
    means: Means = {}
    for row in published("reselm_table1"):
        if (cell := (row["dataset"], int(row["outlier_percent"]))) in errors.grids:
            means.setdefault(cell, {})[row["method"].upper()] = float(row["rmse"])
    return means


def _decimals(value: float) -> int:
    return max(0, 2 - math.floor(math.log10(value)))


def table_one(errors: Errors) -> str:
    rows = []
    for (name, percent), means in our_means(errors).items():
        row, least = [name, f"{percent} %"], min(means.values())
        decimals = _decimals(least) + 1
        for method, mean in means.items():
            deviation = errors.picked(name, percent, method).std(ddof=1)
            cell = f"{mean:.{decimals}f} ± {deviation:.{decimals}f}"
            row.append(f"**{cell}**" if mean == least else cell)
        rows.append(row)
    return markdown_table(["Set", "Outliers", *METHODS], rows)


def reselm_column(errors: Errors, theirs: Means) -> str:
    ours, rows = our_means(errors), {}
    for (name, percent), means in theirs.items():
        if percent in COMPARED_PERCENTS:
            value, decimals = means["RESELM"], min(4, _decimals(means["RESELM"]))
            cell = f"{ours[name, percent]['RESELM']:.{decimals}f} ({value:.{decimals}f})"
            rows.setdefault(name, [name]).append(cell)
    return markdown_table(["Set", *(f"{p} %" for p in COMPARED_PERCENTS)], rows.values())


def ratios(errors: Errors, theirs: Means, shared: bool) -> str:
    ours, rows = our_means(errors, shared), []
    groups = {f"{p} %": (p,) for p in COMPARED_PERCENTS} | {"All three": COMPARED_PERCENTS}
    for label, percents in groups.items():
        cells = [cell for cell in theirs if cell[1] in percents]
        means = [geometric_mean(ours[c][m] / theirs[c][m] for c in cells) for m in METHODS]
        rows.append([label, *(f"{mean:.2f}" for mean in means)])
    return markdown_table(["Outliers", *METHODS], rows)


def wins(errors: Errors, shared: bool) -> str:
    counts = Counter(
        (min(means, key=means.get), percent)
        for (_, percent), means in our_means(errors, shared).items()
    )
    rows = [[method, *(counts[method, p] for p in errors.percents)] for method in METHODS]
    return markdown_table(["Method", *(f"{p} %" for p in errors.percents)], rows)

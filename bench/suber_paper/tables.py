"""Our figures as Markdown tables, with the published ones in brackets."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from bench.report import Arrays, markdown_table, published
from bench.suber_paper.experiments import INITS, METRICS
from bench.suber_paper.protocol import DEPTHS

NETWORK_METRICS = {"loss": "Huber loss", "mse": "MSE"}

# The file of published tables names the synthetic cases differently in Tables 1 and 2.
_NETWORK_SETTINGS = {"linear": "low_nonlinearity", "nonlinear": "high_nonlinearity"}


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:#.3g}".rstrip(".")


def _beside_published(setting: str, results: Arrays, metrics: dict[str, str]) -> str:
    theirs = {
        (row["method"], row["metric"]): f" ({_number(float(row['value']))})"
        for row in published("suber_tables")
        if row["setting"] == setting
    }
    rows = []
    for name, runs in results.items():
        key = name.lower().translate(str.maketrans("+- ", "___"))
        means = zip(metrics, runs.mean(axis=0), strict=True)
        cells = [_number(mean) + theirs.get((key, metric), "") for metric, mean in means]
        median = np.median(runs[:, list(metrics).index("mse")])
        rows.append([name, *cells, _number(median)])
    return markdown_table(["Method", *metrics.values(), "Median MSE"], rows)


def method_table(case: str, results: Arrays) -> str:
    return _beside_published(case, results, METRICS)


def network_table(case: str, results: Arrays) -> str:
    return _beside_published(_NETWORK_SETTINGS.get(case, case), results, NETWORK_METRICS)


def ridge_table(results: Arrays, ridges: Sequence[float]) -> str:
    header = ["C", *(f"1/{1 / C:,.0f}" if C < 1 else C for C in ridges)]
    medians = {name: np.median(runs[..., 0], axis=1) for name, runs in results.items()}
    return markdown_table(header, [[name, *map(_number, row)] for name, row in medians.items()])


def purity_table(shares: Arrays) -> str:
    header = ["Weights", *(f"{depth + 1}-layer" for depth in DEPTHS)]
    rows = [
        [INITS[init], *(f"{runs.mean():.1f} % ({runs.max():.1f} %)" for runs in 100 * table.T)]
        for init, table in shares.items()
    ]
    return markdown_table(header, rows)

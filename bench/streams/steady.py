"""One pass of a stream, beside a fit of the smooth layer to the same rows in memory."""

import numpy as np

import robustelm as relm
from bench.report import Report, markdown_table
from reference.data import corrupt, generate, load, rmse, split


def _run(X: np.ndarray, y: np.ndarray, seed: int) -> tuple[float, int]:
    train, test = split(len(y), seed)
    wrong = corrupt(y[train], 0.2, seed=seed)[0]
    stream = relm.Stream().update(X[train], wrong)
    models = stream.model, relm.fit(X[train], wrong, hidden=relm.Hidden(cells=0))
    streamed, batch = (rmse(model.predict(X[test]), y[test]) for model in models)
    return streamed / batch, stream.health.n_tunings


def measure(report: Report) -> str:
    sets = {"generated": generate(7_000 if report.quick else 100_000, 8)}
    if not report.quick:
        sets |= {name: load(name) for name in ("kin8nm", "ccpp", "california")}
    rows = []
    for name, (X, y) in sets.items():
        ratios, layers = np.transpose(
            [_run(X, y, seed) for seed in range(1 if report.quick else 3)]
        )
        rows.append([name, f"{ratios.mean():.3f}", f"{ratios.max():.3f}", f"{layers.max():.0f}"])
    header = ["Data", "RMSE over the batch fit's", "Worst split", "Most layers used"]
    return markdown_table(header, rows)

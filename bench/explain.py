"""The time of `explain` beside that of the fit, and its distance from a far dearer estimate."""

from __future__ import annotations

import time
from functools import partial

import numpy as np
from tqdm import tqdm

import robustelm as relm
from bench.page import Page
from bench.report import Arrays, Report, command_line, markdown_table, needing_data
from bench.tables.sources import load
from reference.data import generate, geometric_mean, rmse, split

TABLES = ("kin40k", "protein", "bike_hourly", "melbourne_housing", "used_mercedes", "pol")
TIMED_ROWS, COMPARED_ROWS = 1_000, 50
EFFORTS, GREAT_EFFORT = (1, 5), 25


def fitted(name: str) -> tuple[relm.Model, object, float]:
    """Return a model of two thirds of a table, other rows, and the seconds that the fit took."""
    X, y = generate(300) if name == "generated" else load(name)
    train, test = split(len(y))
    X_train, X_test = X.take(train, axis=0), X.take(test[:TIMED_ROWS], axis=0)
    start = time.process_time()
    model = relm.fit(X_train, y[train], n_threads=1)
    return model, X_test, time.process_time() - start


def times(name: str) -> Arrays:
    """Return the CPU time of a model's first explanation over that of its fit, on one thread."""
    model, X, fitting = fitted(name)
    start = time.process_time()
    model.explain(X, n_threads=1)
    explaining = time.process_time() - start
    return {"columns": model.n_features, "ratio": explaining / fitting}


def errors(name: str) -> Arrays:
    model, X, _ = fitted(name)
    *estimates, best = (
        model.explain(X[:COMPARED_ROWS], effort=effort).values
        for effort in (*EFFORTS, GREAT_EFFORT)
    )
    return {"errors": np.array([rmse(each, best) for each in estimates]) / rmse(best, 0)}


def main() -> None:
    report = Report.of("explain", command_line(__doc__).parse_args())
    names = ["generated"] if report.quick else TABLES
    with needing_data():
        timed = [report.measure(f"{name}_times", partial(times, name)) for name in tqdm(names)]
        missed = [report.measure(f"{name}_errors", partial(errors, name)) for name in tqdm(names)]
    rows = [
        [name, run["columns"], f"{run['ratio']:.1f}", *(f"{each:.0%}" for each in miss["errors"])]
        for name, run, miss in zip(names, timed, missed, strict=True)
    ]
    mean = geometric_mean(run["ratio"] for run in timed)
    header = ["Table", "Columns", "Time", *(f"Error at effort {effort}" for effort in EFFORTS)]
    title = f"Time of {TIMED_ROWS:,} rows over the fit's: {mean:.1f} in the geometric mean"
    Page("explain.md", report).table("explain", title, markdown_table(header, rows))


if __name__ == "__main__":
    main()

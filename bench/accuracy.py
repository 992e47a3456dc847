"""The self-tuning fits beside other learners, and beside the RESELM paper's best setting.

It rewrites its part of docs/accuracy.md.
"""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from lightgbm import LGBMRegressor
from sklearn.linear_model import HuberRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from tqdm import tqdm

import robustelm as relm
from bench.page import Page
from bench.report import Arrays, Report, command_line, markdown_table, needing_data, panels
from bench.reselm_paper.protocol import Tables, Trial, data_sets
from reference.data import geometric_mean, rmse

Case = tuple[str, int]  # the kind of outlier, and their percentage
Results = dict[Case, dict[str, Arrays]]  # by case and set; each array has a row for each split

CLEAN = ("add", 0)
TABULATED = [CLEAN, ("add", 20), ("add", 40), ("swap", 20), ("gross", 20), ("gross", 40)]
PERCENTS = (0, 10, 20, 30, 40)
PLOTTED = {"add": "One-sided errors", "gross": "Gross errors"}
PAPER = "The paper's best"

OURS = {"Auto": relm.Auto(), "RESELM()": relm.RESELM(), "SuBER()": relm.SuBER()}
OTHERS: dict[str, Callable[[], Any]] = {
    "LightGBM L2": partial(LGBMRegressor, objective="l2", verbose=-1),
    "LightGBM L1": partial(LGBMRegressor, objective="l1", verbose=-1),
    "LightGBM Huber": partial(LGBMRegressor, objective="huber", verbose=-1),
    "SVR": lambda: make_pipeline(StandardScaler(), SVR()),
    "HuberRegressor": lambda: make_pipeline(StandardScaler(), HuberRegressor()),
}


def _timed(fit: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return fit(), time.perf_counter() - start


def _run(trial: Trial) -> dict[str, list[float]]:
    """Return each learner's RMSE and seconds, and how good Auto's flags and intervals are."""
    (X, y), (X_test, y_test), row = trial.train, trial.test, {}
    for name, method in OURS.items():
        model, seconds = _timed(partial(relm.fit, X, y, method, random_state=trial.seed))
        row[name] = [rmse(model.predict(X_test), y_test), seconds]
        if name == "Auto":
            flagged, (low, high) = model.solution.outliers, model.predict_interval(X_test)
            hits = np.sum(flagged & trial.wrong)
            shares = [hits / max(rows.sum(), 1) for rows in (flagged, trial.wrong)]
            row["verdict"] = [flagged.mean(), *shares, np.mean((low <= y_test) & (y_test <= high))]
    # The others' defaults suit a target of deviation 1, so they get a robust estimate of it.
    centre = np.median(y)
    unit = np.median(np.abs(y - centre)) / 0.6745 or y.std()
    for name, make in OTHERS.items():
        learner, seconds = _timed(partial(make().fit, X, (y - centre) / unit))
        row[name] = [rmse(centre + unit * learner.predict(X_test), y_test), seconds]
    errors, seconds = _timed(partial(trial.grid_errors, "RESELM"))
    row[PAPER] = [errors.min() / trial.unit, seconds]
    for name in row.keys() - {"verdict"}:
        row[name][0] *= trial.unit
    return row


def measure(report: Report, sets: Tables, cases: list[Case], splits: int) -> Results:
    def experiment(name: str, kind: str, percent: int) -> Arrays:
        runs = [_run(Trial.of(*sets[name], percent, seed, kind)) for seed in range(splits)]
        return {key: np.array([run[key] for run in runs]) for key in runs[0]}

    return {
        (kind, percent): {
            name: report.measure(
                f"{name}_{kind}{percent}", partial(experiment, name, kind, percent)
            )
            for name in sets
        }
        for kind, percent in tqdm(cases, "Cases")
    }


def _label(case: Case) -> str:
    return "clean" if case == CLEAN else f"{case[0]} {case[1]} %"


def _ratio(results: Results, case: Case, learner: str, base_case: Case, base: str) -> float:
    return geometric_mean(
        runs[learner][:, 0].mean() / results[base_case][name][base][:, 0].mean()
        for name, runs in results[case].items()
    )


def error_table(results: Results) -> str:
    rows = []
    for learner in next(iter(results[CLEAN].values())):
        if learner != "verdict":
            ratios = [_ratio(results, case, learner, case, PAPER) for case in TABULATED]
            times = (runs[learner][:, 1].min() for runs in results["add", 20].values())
            cells = [f"{ratio:.2f}" for ratio in ratios]
            rows.append([learner, *cells, f"{1e3 * geometric_mean(times):.0f} ms"])
    return markdown_table(["Learner", *map(_label, TABULATED), "Fit"], rows)


def verdict_table(results: Results) -> str:
    rows = []
    for case in TABULATED:
        means = np.mean([runs["verdict"] for runs in results[case].values()], axis=(0, 1))
        cells = [f"{100 * mean:.1f} %" for mean in means]
        rows.append([_label(case), *([cells[0], "", "", cells[3]] if case == CLEAN else cells)])
    return markdown_table(["Case", "Flagged", "Precision", "Recall", "In the 90 % interval"], rows)


def draw(results: Results, page: Page) -> None:
    figure, axes = panels(1, len(PLOTTED))
    figure.set_size_inches(9, 3.4)
    for panel, (kind, title) in zip(axes, PLOTTED.items(), strict=True):
        cases = [CLEAN, *((kind, percent) for percent in PERCENTS[1:])]
        for learner in ("Auto", *OTHERS):
            ratios = [_ratio(results, case, learner, CLEAN, "LightGBM L2") for case in cases]
            style = (
                {"label": "robustelm", "linewidth": 3} if learner == "Auto" else {"label": learner}
            )
            panel.plot(PERCENTS, ratios, marker=".", **style)
        panel.set(title=title, xlabel="Wrong training targets, %", ylim=(0.5, 4), xticks=PERCENTS)
    axes[0].set_ylabel("Test RMSE, over that of\nLightGBM on clean targets")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    page.figure("error_by_outlier_share", "Test error against the share of wrong targets", figure)


def main() -> None:
    options = command_line(__doc__).parse_args()
    with needing_data():
        sets = data_sets(options.quick)
    warnings.simplefilter("ignore")  # of convergence, from learners at their defaults
    report, splits = Report.of("accuracy", options), 1 if options.quick else 3
    page = Page("accuracy.md", report)
    cases = [*TABULATED, *((kind, percent) for kind in PLOTTED for percent in (10, 30))]
    results = measure(report, sets, cases, splits)
    title = "Test RMSE over that of the paper's best setting"
    page.table("errors", title, error_table(results))
    page.table("verdicts", "Auto's flags and intervals", verdict_table(results))
    draw(results, page)


if __name__ == "__main__":
    main()

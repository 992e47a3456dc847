"""The default fit on raw tables, beside LightGBM and CatBoost. It rewrites docs/accuracy.md."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from tqdm import tqdm

import robustelm as relm
from bench.page import README, Page
from bench.report import Arrays, Report, command_line, needing_data
from bench.tables import size, sources, summaries, trials

Table = tuple[pd.DataFrame, np.ndarray]


def _bundled() -> Table:
    frame, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    return frame.assign(sex=frame.sex.map({1: "first", 2: "second"})), y.to_numpy()


def _measured(name: str, table: Table, steps: dict[Callable[..., Arrays], Report]) -> Arrays:
    results = {}
    for step, report in steps.items():
        results |= report.measure(
            f"{name.replace('/', '_')}_{step.__name__}", partial(step, *table)
        )
    return results


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument(
        "--peers",
        choices=("run", "reuse", "skip"),
        help="tuned LightGBM and CatBoost, which are slow (default: run, unless quick)",
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", relm.RobustELMWarning)
    report = Report.of("tables", options)
    peers = options.peers or ("skip" if options.quick else "run")
    steps = {trials.ours: report, trials.default_lightgbm: report}
    if peers != "skip":
        steps[trials.slow_peers] = replace(report, resume=report.resume or peers == "reuse")
    with needing_data():
        groups = (
            {"bundled": {"diabetes": _bundled()}}
            if options.quick
            else {
                title: {name: sources.load(name) for name in names}
                for title, names in sources.GROUPS.items()
            }
        )
    relm.fit(*_bundled())  # so that no import is timed
    results = {
        title: {name: _measured(name, group[name], steps) for name in tqdm(group, title)}
        for title, group in groups.items()
    }

    page = Page("accuracy.md", report)
    for summary, title in (
        (summaries.overview, "Test RMSE and time, over those of LightGBM on clean targets"),
        (summaries.losses, "Where LightGBM on clean targets is ahead"),
        (summaries.honesty, "Totals, flags and intervals on clean targets"),
        (summaries.flags, "Precision and recall of the flags"),
        (summaries.each_table, "Each table"),
    ):
        page.table(summary.__name__, title, summary(results))
    Page(README, report).table("tables", "The headline figures", summaries.headline(results))
    for plot, title in (
        (summaries.error_against_time, "Test error against fit time"),
        (summaries.reliability, "The share of rows that are wrong, against their probability"),
    ):
        page.figure(plot.__name__, title, plot(results))
    many, some = (5_000, 1_000) if options.quick else (1_000_000, 15_000)
    page.table("many_rows", "A sharp step", size.many_rows(many))
    page.table("one_row", "Predicting one numeric row", size.one_row(some))


if __name__ == "__main__":
    main()

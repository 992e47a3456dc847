"""How well `review` ranks wrong targets, beside cleanlab and LightGBM, and names their causes."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict
from threadpoolctl import threadpool_limits
from tqdm import tqdm

import robustelm as relm
from bench.page import Page
from bench.report import Arrays, Report, command_line, markdown_table, needing_data
from bench.tables.sources import LARGE, load, with_categories
from reference.data import generate, geometric_mean
from reference.spoiled import spoil

WRONG_SHARE, MOST_ROWS = 0.2, 10_000
PRICES = ("king_county", "melbourne_housing", "used_cars_india", "used_mercedes", "avocado")
SHARE_OF_EACH_KIND = 0.04

# From a table to a number for each row that is higher where the target is more doubtful.
Doubts = Callable[[pd.DataFrame, np.ndarray], np.ndarray]


def by_review(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    return -np.argsort(relm.review(X, y, n_threads=1)["row"].to_numpy())


def by_residuals(X: pd.DataFrame, y: np.ndarray, objective: str = "l2") -> np.ndarray:
    model = LGBMRegressor(objective=objective, n_jobs=1, verbose=-1)
    folds = KFold(5, shuffle=True, random_state=0)
    return np.abs(y - cross_val_predict(model, with_categories(X), y, cv=folds))


def by_cleanlab(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    from cleanlab.regression.learn import CleanLearning

    # It takes only finite numbers.
    numbers = with_categories(X).apply(lambda c: c.cat.codes if c.dtype == "category" else c)
    cleaner = CleanLearning(LGBMRegressor(n_jobs=1, verbose=-1), seed=0)
    issues = cleaner.find_label_issues(numbers.fillna(numbers.median()).to_numpy(float), y)
    return -issues["label_quality"].to_numpy()


RANKERS: dict[str, Doubts] = {
    "review": by_review,
    "LightGBM": by_residuals,
    "LightGBM L1": partial(by_residuals, objective="l1"),
    "cleanlab": by_cleanlab,
}


def table(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    if name == "generated":
        X, y = generate(1_000)
        return pd.DataFrame(X, columns=list("abcd")), 1_000 * np.exp(y)
    X, y = load(name)
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    return X.iloc[rows], y[rows]


def ranking(name: str, doubts: Doubts) -> Arrays:
    """Return the average precision, and the processor's seconds on one thread."""
    X, sound = table(name)
    y = spoil(sound, "mixed", WRONG_SHARE, np.random.default_rng(0))
    wrong = y != sound
    with threadpool_limits(1):
        start = time.process_time()
        scores = doubts(X, y)
        seconds = time.process_time() - start
    return {"precision": average_precision_score(wrong, scores), "seconds": seconds}


def right_causes(name: str) -> list[float]:
    """Return the share of each kind of error that gets its own cause, and of sound rows any."""
    X, sound = table(name)
    random = np.random.default_rng(0)
    kinds = (random.permutation(len(sound)) / len(sound) // SHARE_OF_EACH_KIND).astype(int)
    larger = random.random(len(sound)) < 0.5
    errors = [sound * np.where(larger, 10, 0.1), -sound, 0]
    y = np.select([kinds == kind for kind in range(3)], errors, sound)
    found = relm.review(X, y).sort_values("row")["cause"].to_numpy()
    slips = np.where(larger, "too large by a power of ten", "too small by a power of ten")
    named = (found == slips, found == "the wrong sign", found == "a placeholder")
    shares = [right[kinds == kind].mean() for kind, right in enumerate(named)]
    return [*shares, np.mean(found[kinds > 2] != "")]


def rankings(report: Report) -> str:
    rankers = list(RANKERS)[:2] if report.quick else list(RANKERS)
    precisions, seconds = {}, {}
    for name in tqdm(["generated"] if report.quick else LARGE, "Tables"):
        runs = [
            report.measure(f"{name}_{ranker}", partial(ranking, name, RANKERS[ranker]))
            for ranker in rankers
        ]
        precisions[name] = [run["precision"] for run in runs]
        seconds[name] = [run["seconds"] / runs[0]["seconds"] for run in runs]
    precisions["Mean"] = np.mean(list(precisions.values()), axis=0)
    rows = [[name, *(f"{value:.3f}" for value in row)] for name, row in precisions.items()]
    times = map(geometric_mean, zip(*seconds.values(), strict=True))
    rows.append(["Time, over review's", *(f"{ratio:.1f}" for ratio in times)])
    return markdown_table(["Table", *rankers], rows)


def causes(report: Report) -> str:
    rows = [
        [name, *(f"{share:.1%}" for share in right_causes(name))]
        for name in (["generated"] if report.quick else PRICES)
    ]
    header = ["Table", "Power of ten", "Wrong sign", "Placeholder", "Sound rows flagged"]
    return markdown_table(header, rows)


def main() -> None:
    page = Page("review.md", report := Report.of("review", command_line(__doc__).parse_args()))
    warnings.simplefilter("ignore", relm.RobustELMWarning)
    with needing_data():
        page.table("ranking", "Average precision of the ranked rows", rankings(report))
        page.table("causes", "Wrong prices that get their own cause", causes(report))


if __name__ == "__main__":
    main()

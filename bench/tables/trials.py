"""What is measured on one table. Each result is an array, so that it can be kept in a file."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd

import robustelm as relm
from bench.report import Arrays
from bench.tables.sources import with_categories
from reference.data import rmse, split
from reference.spoiled import spoil

CLEAN = "clean"
CASES = {
    CLEAN: ("copied", 0.0),
    "copied 20 %": ("copied", 0.2),
    "mixed 40 %": ("mixed", 0.4),
    "added 40 %": ("added", 0.4),
    # Kinds that the error model was not designed on.
    "decimal 20 %": ("decimal", 0.2),
    "noisy 20 %": ("noisy", 0.2),
}
EFFORTS = (0.2, 1, 10)
OURS, LIGHTGBM, TUNED, CATBOOST = "robustelm", "LightGBM", "LightGBM, tuned", "CatBoost"
L1 = f"{LIGHTGBM}, L1 loss"
PROBABILITY_BINS = 10


def spoiled(y: np.ndarray, case: str, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return targets of which some were made wrong, and which those are."""
    targets = spoil(y, *CASES[case], np.random.default_rng([seed, len(y)]))
    return targets, targets != y


class Split(NamedTuple):
    """Two thirds of a table to train on, and the rest to test on."""

    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame, y: np.ndarray) -> "Split":
        train, test = split(len(y))
        return cls(frame.iloc[train], y[train], frame.iloc[test], y[test])

    def targets(self, case: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the training targets, and which of them were made wrong."""
        return spoiled(self.y, case)

    def run(self, fit: Callable[..., Any], case: str = CLEAN) -> tuple[Any, np.ndarray]:
        """Return the model; and its test RMSE, and the seconds to fit and to predict."""
        model, fitting = timed(fit, self.X, self.targets(case)[0])
        predicted, predicting = timed(model.predict, self.X_test)
        return model, np.array([rmse(predicted, self.y_test), fitting, predicting])


def timed(call: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    """Return one call's result and its seconds."""
    time.sleep(0.03)  # the previous library's threads stop spinning
    start = time.perf_counter()
    return call(*arguments), time.perf_counter() - start


def at_effort(effort: float) -> str:
    return OURS if effort == 1 else f"{OURS}, effort={effort}"


def _honesty(model: relm.Model, table: Split) -> np.ndarray:
    """Return the predicted total over the true one, the share flagged, and three coverages."""
    predicted, (low, high) = model.predict(table.X_test), model.predict_interval(table.X_test)
    inside = (low <= table.y_test) & (table.y_test <= high)
    fifths = np.array_split(inside[np.argsort(predicted, kind="stable")], 5)
    # A total says nothing where targets of both signs cancel.
    total = predicted.sum() / table.y_test.sum() if table.y.min() >= 0 else np.nan
    flagged = model.solution.outliers.mean()
    return np.array([total, flagged, inside.mean(), fifths[0].mean(), fifths[-1].mean()])


def _reliability(model: relm.Model, table: Split, case: str) -> np.ndarray:
    """Return, by bin of probability: the test rows, their summed probability, the wrong ones."""
    # New rows are made wrong as the training rows were, from the same range.
    targets, wrong = spoiled(np.append(table.y_test, table.y), case, seed=1)
    targets, wrong = targets[: len(table.y_test)], wrong[: len(table.y_test)]
    doubts = model.outlier_probability(table.X_test, targets)
    bins = np.minimum(doubts * PROBABILITY_BINS, PROBABILITY_BINS - 1).astype(int)
    return np.array([np.bincount(bins, each, PROBABILITY_BINS) for each in (None, doubts, wrong)])


def ours(frame: pd.DataFrame, y: np.ndarray) -> Arrays:
    """Measure the default fit in every case, and the other efforts on the clean targets."""
    table, results = Split.of(frame, y), {}
    for case in CASES:
        model, results[f"{OURS}/{case}"] = table.run(relm.fit, case)
        if case == CLEAN:
            results["honesty"] = _honesty(model, table)
        else:
            flagged, wrong = model.solution.outliers, table.targets(case)[1]
            hits = np.sum(flagged & wrong)
            results[f"flags/{case}"] = hits / np.array([max(flagged.sum(), 1), wrong.sum()])
            results[f"reliability/{case}"] = _reliability(model, table, case)
    for effort in (effort for effort in EFFORTS if effort != 1):
        method = relm.Auto(effort=effort)
        _, figures = table.run(lambda X, y, method=method: relm.fit(X, y, method))
        results[f"{at_effort(effort)}/{CLEAN}"] = figures
    return results


def _trees(**settings: object) -> lightgbm.LGBMRegressor:
    return lightgbm.LGBMRegressor(verbose=-1, **settings)


def default_lightgbm(frame: pd.DataFrame, y: np.ndarray) -> Arrays:
    """Measure LightGBM with its default loss and with the absolute error, in every case."""
    table = Split.of(with_categories(frame), y)
    return {
        f"{name}/{case}": table.run(_trees(objective=loss).fit, case)[1]
        for name, loss in ((L1, "l1"), (LIGHTGBM, "l2"))
        for case in CASES
    }


def _tuned_trees(X: pd.DataFrame, y: np.ndarray) -> lightgbm.Booster:
    """Choose the size and the number of the trees on a fifth of the rows, and fit them all."""
    cut, common = 4 * len(y) // 5, {"verbose": -1, "learning_rate": 0.05, "feature_fraction": 0.8}
    train = lightgbm.Dataset(X[:cut], y[:cut])
    held_out, stop = (
        train.create_valid(X[cut:], y[cut:]),
        lightgbm.early_stopping(30, verbose=False),
    )
    trials = [
        lightgbm.train(
            {**common, "num_leaves": leaves, "metric": "l2"},
            train,
            800,
            [held_out],
            callbacks=[stop],
        )
        for leaves in (15, 63)
    ]
    best = min(trials, key=lambda trial: trial.best_score["valid_0"]["l2"])
    settings = {**common, "num_leaves": best.params["num_leaves"]}
    return lightgbm.train(settings, lightgbm.Dataset(X, y), best.best_iteration)


def slow_peers(frame: pd.DataFrame, y: np.ndarray) -> Arrays:
    """Measure a tuned LightGBM and default CatBoost, on the clean targets."""
    from catboost import CatBoostRegressor

    ready = with_categories(frame)
    text = list(ready.select_dtypes("category"))
    coded = ready.assign(**{name: ready[name].cat.codes for name in text})  # it takes no NaN level
    catboost = CatBoostRegressor(verbose=False, allow_writing_files=False, cat_features=text)
    return {
        f"{TUNED}/{CLEAN}": Split.of(ready, y).run(_tuned_trees)[1],
        f"{CATBOOST}/{CLEAN}": Split.of(coded, y).run(catboost.fit)[1],
    }

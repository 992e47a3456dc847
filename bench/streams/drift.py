"""Each row is predicted and then learned, on river's three drifting versions of Friedman's data."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from river import forest, linear_model, neighbors, optim, preprocessing, rules, tree
from river.datasets import synth

import robustelm as relm
from bench.report import Arrays, Report, markdown_table
from reference.data import corrupt, rmse

FORGET = 0.999
# The first predictions of every learner are guesses.
UNSCORED_SHARE = 0.05

Learner = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _streams(rows: int) -> dict[str, synth.FriedmanDrift]:
    quarters, thirds = tuple(rows * k // 4 for k in (1, 2, 3)), (rows // 3, 2 * rows // 3)
    return {
        "local, abrupt": synth.FriedmanDrift("lea", quarters, seed=1),
        "global, abrupt": synth.FriedmanDrift("gra", thirds, seed=2),
        "global, gradual": synth.FriedmanDrift("gsg", thirds, rows // 6, seed=3),
    }


def _ours(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    stream, predicted = relm.Stream(forget=FORGET, n_threads=1), np.zeros(len(y))
    stream.update(X[:1], y[:1])
    for i in range(1, len(y)):
        row = X[i : i + 1]
        predicted[i] = stream.predict(row)[0]
        stream.update(row, y[i : i + 1])
    return predicted


def _rivers(make: Callable[[], object], X: np.ndarray, y: np.ndarray) -> np.ndarray:
    model, predicted = make(), np.zeros(len(y))
    for i, (values, target) in enumerate(zip(X.tolist(), y.tolist(), strict=True)):
        row = dict(enumerate(values))
        predicted[i] = model.predict_one(row)
        model.learn_one(row, target)
    return predicted


def _scaled(model: object) -> object:
    return preprocessing.StandardScaler() | model


RIVER = {
    "Linear, absolute loss": lambda: _scaled(
        linear_model.LinearRegression(loss=optim.losses.Absolute(), intercept_lr=0.1)
    ),
    "Hoeffding adaptive tree": lambda: _scaled(tree.HoeffdingAdaptiveTreeRegressor(seed=0)),
    "AMRules": lambda: _scaled(rules.AMRules()),
    "Nearest neighbours, median": lambda: neighbors.KNNRegressor(9, aggregation_method="median"),
    "Adaptive random forest": lambda: _scaled(forest.ARFRegressor(seed=0)),
}


def _run(learner: Learner, rows: int) -> Arrays:
    errors, seconds = [], 0.0
    for seed, stream in enumerate(_streams(rows).values()):
        inputs, targets = zip(*stream.take(rows), strict=True)
        X, y = np.array([list(row.values()) for row in inputs]), np.array(targets)
        wrong, start = corrupt(y, 0.2, seed=seed)[0], time.process_time()
        predicted = learner(X, wrong)
        seconds += time.process_time() - start
        scored = slice(int(UNSCORED_SHARE * rows), None)
        errors.append(rmse(predicted[scored], y[scored]))
    return {"errors": np.array(errors), "rate": np.array(len(errors) * rows / seconds)}


def measure(report: Report) -> str:
    rows = 300 if report.quick else 12_000
    learners = {f"river: {name}": partial(_rivers, make) for name, make in RIVER.items()}
    table = []
    for number, (name, learner) in enumerate({**learners, "`Stream`": _ours}.items()):
        found = report.measure(f"drift_{number}", partial(_run, learner, rows))
        table.append(
            [name, *(f"{error:.2f}" for error in found["errors"]), f"{found['rate']:,.0f}"]
        )
    header = ["Learner", *(f"RMSE: {name}" for name in _streams(rows)), "Rows a CPU second"]
    return markdown_table(header, table)

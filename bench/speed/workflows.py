"""The speed of what is built on the fit: the search, a tiny job, the estimator and the import."""

import subprocess
import sys
from collections.abc import Iterator

import numpy as np

import robustelm as relm
from bench.report import Report, markdown_table
from bench.speed.timing import METHODS, C, Shape, duration, numpy_seconds, seconds
from reference import elm
from reference.data import corrupt, generate, load, rmse, split
from robustelm.sklearn import RobustELMRegressor

Comparison = tuple[str, float, str, float]  # our work and its seconds, the other's and its seconds


def _grid_in_numpy(
    H: np.ndarray, y: np.ndarray, grid: dict[str, np.ndarray]
) -> Iterator[np.ndarray]:
    gram, right_side = H.T @ H, H.T @ y
    for ridge in 1 / grid["C"]:
        inverse = np.linalg.inv(gram + ridge * np.eye(len(gram)))
        start = inverse @ right_side
        for sigma in grid["sigma"]:
            coef = start
            for _ in range(20):
                residuals = y - H @ coef
                coef = coef + inverse @ (
                    H.T @ (residuals * np.exp(-((residuals / sigma) ** 2))) - ridge * coef
                )
            yield coef


def _search(quick: bool) -> Comparison:
    X, y = generate(300, 8) if quick else load("concrete")
    train, test = split(len(y))
    y[train] = corrupt(y[train], 0.2, "add")[0]
    y = (y - y[train].min()) / np.ptp(y[train])
    grid = {"C": 2.0 ** np.arange(-19, 21, 10 if quick else 1), "sigma": np.arange(1, 21) / 20}
    hidden = relm.Hidden(200, init="uniform", scaling="minmax")

    def ours() -> relm.SearchResult:
        options = {"validation": (X[test], y[test]), "scoring": "rmse", "intercept": False}
        return relm.search(X[train], y[train], METHODS["RESELM"], grid, hidden=hidden, **options)

    def theirs() -> list[float]:
        H, H_test = elm.features(network, X[train]), elm.features(network, X[test])
        return [rmse(H_test @ coef, y[test]) for coef in _grid_in_numpy(H, y[train], grid)]

    result = ours()
    network = result.model.network
    np.testing.assert_allclose(result.scores.ravel(), theirs(), rtol=1e-3)
    work = "`search`: RESELM's 40 x 20 grid on concrete"
    return (
        work,
        seconds(ours),
        "a NumPy loop that shares H and factors once for each C",
        numpy_seconds(theirs),
    )


def _tiny() -> Comparison:
    shape = Shape(50, 5, 20)
    (X, y), hidden = shape.data(), relm.Hidden(shape.nodes, scaling=None)

    def ours() -> np.ndarray:
        return relm.fit(X, y, METHODS["Ridge"], hidden=hidden, intercept=False).predict(X[:10])

    def theirs() -> np.ndarray:
        coef = elm.ridge(elm.sigmoid_layer(X, *layer), y, C)
        return elm.sigmoid_layer(X[:10], *layer) @ coef

    network = relm.fit(X, y, METHODS["Ridge"], hidden=hidden).network
    layer = *network.weights, *network.biases
    np.testing.assert_allclose(ours(), theirs(), rtol=0, atol=1e-9)
    work = f"A tiny `Ridge` fit, {shape}, and `predict` of 10 rows"
    return work, seconds(ours), "NumPy, given its layer", numpy_seconds(theirs)


def _estimator() -> Comparison:
    X, y = Shape(500, 13, 200).data()
    estimator, row = RobustELMRegressor(METHODS["Ridge"]).fit(X, y), X[:1]
    times = [
        seconds(lambda predictor=predictor: [predictor.predict(row) for _ in range(1_000)]) / 1_000
        for predictor in (estimator, estimator.model_)
    ]
    return "`RobustELMRegressor.predict` of one row", times[0], "`Model.predict`", times[1]


def _import() -> Comparison:
    code = (
        "from time import perf_counter as now; a = now(); import numpy; b = now(); "
        "import robustelm; print(now() - b, b - a)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", code]).split() for _ in range(7)]
    ours, theirs = np.median(np.array(runs, dtype=float), axis=0)
    return "`import robustelm`, after NumPy", ours, "`import numpy`", theirs


def measure(report: Report) -> str:
    rows = [
        [work, duration(ours), other, f"{theirs / ours:.2f}x"]
        for work, ours, other, theirs in [_search(report.quick), _tiny(), _estimator(), _import()]
    ]
    return markdown_table(["Work", "Time", "Beside", "Its time over ours"], rows)

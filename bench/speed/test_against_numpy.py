"""Fit and predict beside careful pure NumPy. ``pytest bench`` prints the table of ratios."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import robustelm as relm
from bench.speed import timing
from bench.speed.timing import KEEP, METHODS, SIGMA, TALL, WIDE, C, Shape
from reference import elm

SHAPES = {
    "tiny": Shape(50, 5, 20),
    "small": Shape(500, 13, 200),
    "odd sizes": Shape(3_001, 7, 173),
    "tall": TALL,
    "wide": WIDE,
    "fewer rows than nodes": Shape(301, 11, 1_500),
    "many inputs": Shape(5_000, 1_000, 200),
}
BASELINES = {
    "Ridge": lambda H, y: elm.ridge(H, y, C),
    "RESELM": lambda H, y: elm.reselm(H, y, C, SIGMA, timing.RESELM_STEPS),
    "SuBER": lambda H, y: elm.suber(H, y, C, int(KEEP * len(y)), timing.SUBER_STEPS),
}

pytestmark = [
    pytest.mark.parametrize("side", ["robustelm", "NumPy", "NumPy, one thread"]),
    pytest.mark.filterwarnings("ignore::robustelm.ConvergenceWarning"),
    pytest.mark.benchmark(min_rounds=3, max_time=0.4),
]


def measure(benchmark: Any, side: str, call: Callable[[], np.ndarray], **labels: str) -> np.ndarray:
    benchmark.extra_info.update(side=side, **labels)
    if benchmark.enabled:
        timing.reuse_freed_memory()
        timing.let_other_pools_sleep()
    with threadpool_limits(1 if side == "NumPy, one thread" else None, user_api="blas"):
        return benchmark(call)


@pytest.mark.parametrize("work", METHODS)
@pytest.mark.parametrize("case", SHAPES)
def test_fit(benchmark: Any, side: str, work: str, case: str) -> None:
    shape = SHAPES[case]
    X, y = shape.data()
    fit = partial(relm.fit, X, y, METHODS[work], hidden=relm.Hidden(shape.nodes), intercept=False)
    model = fit()

    def in_numpy() -> np.ndarray:
        # Its layer is drawn and its inputs are scaled for it, and it finds no residuals.
        return BASELINES[work](elm.sigmoid_layer(scaled, *layer), y)

    network = model.network
    scaled, layer = (X - network.offset) * network.factor, (*network.weights, *network.biases)
    call = (lambda: fit().coef) if side == "robustelm" else in_numpy
    coef = measure(benchmark, side, call, work=work, case=f"{case}, {shape}")
    H = model.transform(X[:500])
    np.testing.assert_allclose(H @ coef, model.predict(X[:500]), rtol=0, atol=1e-6)


@pytest.mark.parametrize("case", ["one row", *SHAPES])
def test_predict(benchmark: Any, side: str, case: str) -> None:
    shape = SHAPES.get(case, Shape(1, 13, 200))
    X, y = shape._replace(rows=max(shape.rows, 200)).data()
    hidden = relm.Hidden(shape.nodes, scaling=None)
    model = relm.fit(X[:200], y[:200], METHODS["Ridge"], hidden=hidden, intercept=False)
    X, coef, (weights,), (bias,) = (
        X[: shape.rows],
        model.coef,
        model.network.weights,
        model.network.biases,
    )
    call = partial(model.predict, X)
    if side != "robustelm":
        call = partial(lambda: elm.sigmoid_layer(X, weights, bias) @ coef)
    predicted = measure(benchmark, side, call, work="predict", case=f"{case}, {shape}")
    np.testing.assert_allclose(predicted, elm.features(model.network, X) @ coef, rtol=0, atol=1e-9)

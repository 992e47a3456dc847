"""The ELM packages that a user would otherwise install, each in a process of its own."""

import io
import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

import robustelm as relm
from bench.report import Report, markdown_table
from bench.speed.timing import TALL, C, Shape, in_new_process, seconds
from reference.data import generate, rmse


def _robustelm(X: np.ndarray, y: np.ndarray, nodes: int) -> Any:
    return relm.fit(X, y, relm.Ridge(C=C), hidden=relm.Hidden(nodes))


def _hpelm(X: np.ndarray, y: np.ndarray, nodes: int, accelerator: str | None = None) -> Any:
    import hpelm

    model = hpelm.ELM(X.shape[1], 1, norm=1 / C, accelerator=accelerator, tprint=10**6)
    model.add_neurons(nodes, "sigm")
    model.train(X, y[:, None], "r")
    return model


def _scikit_elm(X: np.ndarray, y: np.ndarray, nodes: int) -> Any:
    import skelm

    return skelm.ELMRegressor(alpha=1 / C, n_neurons=nodes, ufunc="sigm", random_state=0).fit(X, y)


def _pyoselm(X: np.ndarray, y: np.ndarray, nodes: int) -> Any:
    import pyoselm

    return pyoselm.ELMRegressor(n_hidden=nodes, activation_func="sigmoid", random_state=0).fit(X, y)


PACKAGES: dict[str, Callable[[np.ndarray, np.ndarray, int], Any]] = {
    "robustelm": _robustelm,
    "hpelm": _hpelm,
    "hpelm, basic solver": partial(_hpelm, accelerator="basic"),
    "scikit-elm": _scikit_elm,
    "pyoselm": _pyoselm,
}


def _run(package: str, shapes: list[Shape]) -> tuple[list[float], list[float]]:
    """Return the seconds of each fit and of one prediction, and each fit's test RMSE."""
    warnings.simplefilter("ignore")
    sys.stdout = io.StringIO()  # hpelm prints at every fit
    times, errors = [], []
    for shape in shapes:
        X, y = generate(shape.rows, shape.inputs)
        X_test, y_test = generate(2_000, shape.inputs, seed=1)

        def fit(X: np.ndarray = X, y: np.ndarray = y, nodes: int = shape.nodes) -> Any:
            return PACKAGES[package](X, y, nodes)

        model = fit()
        times.append(seconds(fit))
        errors.append(rmse(model.predict(X_test).ravel(), y_test))
    return [*times, seconds(lambda: model.predict(X_test[:1]))], errors


def measure(report: Report) -> str:
    shapes = [Shape(500, 13, 200), *([] if report.quick else [TALL])]
    rows, ours = [], []
    for package in PACKAGES:
        name = package.split(",")[0]
        try:
            version = relm.__version__ if package == "robustelm" else metadata.version(name)
        except metadata.PackageNotFoundError:
            rows.append([f"{package} (not installed)", *[""] * (len(shapes) + 1)])
            continue
        times, errors = in_new_process(_run, package, shapes)
        ours = ours or times  # robustelm comes first
        notes = [*(f" ({error:.2f})" for error in errors), ""]
        cells = [f"{a / b:.1f}x{note}" for a, b, note in zip(times, ours, notes, strict=True)]
        rows.append([package.replace(name, f"{name} {version}"), *cells])
    return markdown_table(
        ["Package", *(f"Fit {shape}" for shape in shapes), "Predict one row"], rows
    )

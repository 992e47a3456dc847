"""The paper's data and settings, and our inference of what it leaves out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

import robustelm as relm
from reference.data import corrupt, generate, load, split

NODES = 500
STEPS = 20
RIDGE_C = 1 / 300
DENOISER_NODES = 100
DEPTHS = (1, 2, 3)  # random layers; the paper also counts the output layer

Table = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Trial:
    X: np.ndarray
    clean: np.ndarray
    dirty: np.ndarray
    corrupted: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    keep: float
    seed: int


@dataclass(frozen=True)
class Case:
    """A source of data, under its name in the file of published tables."""

    name: str
    draw: Callable[[int], Table]
    percent: int
    nodes: int = NODES

    def trial(self, seed: int) -> Trial:
        """Train on four fifths of the rows, and tell SuBER the true share of clean ones."""
        X, y = self.draw(seed)
        train, test = split(len(y), seed, 4 * len(y) // 5)
        dirty, corrupted = corrupt(y[train], self.percent / 100, "gross", seed)
        keep = (100 - self.percent) / 100
        return Trial(X[train], y[train], dirty, corrupted, X[test], y[test], keep, seed)


def _synthetic(rows: int, inputs: int, squared: bool, seed: int) -> Table:
    rng = np.random.default_rng([seed, inputs])
    X = rng.standard_normal((rows, inputs))
    linear = X @ rng.standard_normal(inputs)
    y = linear + squared * linear**2 + rng.standard_normal(rows)
    return X, y / np.sqrt(np.mean(y**2))


def synthetic_cases(quick: bool) -> list[Case]:
    rows, inputs, nodes = (250, 20, 40) if quick else (2500, 1000, NODES)
    return [
        Case(name, partial(_synthetic, rows, inputs, squared), 20, nodes)
        for name, squared in (("linear", False), ("nonlinear", True))
    ]


def real_cases(quick: bool) -> list[Case]:
    """Return Boston and diabetes, or a generated table in their place."""
    if quick:
        return [Case("generated", partial(generate, 250, 4, 0.05), 40, nodes=40)]
    tables = {"boston": load("boston"), "diabetes": load("diabetes442")}
    return [Case(name, lambda _, table=table: table, 40) for name, table in tables.items()]


def methods(keep: float, C: float = RIDGE_C) -> dict[str, relm.Method]:
    """Return the methods of Tables 5 to 8, under the paper's names."""
    return {
        "ELM": relm.Ridge(C=np.inf),
        "SuBER": relm.SuBER(C=C, keep=keep),
        "ELM+l2": relm.Ridge(C=C),
        "RP+Bisquare": relm.IRLS(C=np.inf, loss="bisquare", max_iter=STEPS),
        "IRLS+Huber": relm.IRLS(C=C, loss="huber", max_iter=STEPS),
    }


def hidden(widths: int | tuple[int, ...], init: str = "normal") -> relm.Hidden:
    return relm.Hidden(widths, "leaky_relu", init=init, scaling="standard")


def denoised(trial: Trial, depth: int, init: str = "normal") -> np.ndarray:
    """Return the mask of the rows that a denoiser with that many random layers keeps."""
    return relm.denoise(
        trial.X,
        trial.dirty,
        relm.SuBER(C=1.0, keep=trial.keep),
        hidden=hidden((DENOISER_NODES,) * depth, init),
        intercept=False,
        random_state=trial.seed,
    )

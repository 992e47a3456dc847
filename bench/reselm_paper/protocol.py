"""The paper's settings, and our inference of what it leaves out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import robustelm as relm
from reference.data import PAPER_SETS, corrupt, generate, load, split

STEPS = 20
NODES = 200
C_GRID = 2.0 ** np.arange(-19, 21)
SIGMA_GRID = np.arange(1, 21) / 20

# The grids replace every C and sigma here.
METHODS: dict[str, relm.Method] = {
    "ELM": relm.Ridge(C=1.0),
    "WELM": relm.WELM(C=1.0),
    "ORELM": relm.ORELM(C=1.0, max_iter=STEPS, tol=0),
    "IRWELM": relm.IRWELM(C=1.0, max_iter=STEPS, tol=0),
    "RESELM": relm.RESELM(C=1.0, sigma=1.0, accelerate=False, max_iter=STEPS, tol=0),
}

Tables = dict[str, tuple[np.ndarray, np.ndarray]]


def data_sets(quick: bool) -> Tables:
    """Return the paper's 18 sets, or two small generated ones."""
    if not quick:
        return {name: load(name) for name in PAPER_SETS}
    generated = {f"generated{inputs}": generate(120, inputs) for inputs in (2, 4)}
    # Positive targets, like most of the paper's, so that added outliers are one-sided.
    return {name: (X, y - y.min()) for name, (X, y) in generated.items()}


@dataclass(frozen=True)
class Trial:
    """One split. Both targets are in the units that put the corrupted training ones in [0, 1]."""

    train: tuple[np.ndarray, np.ndarray]
    test: tuple[np.ndarray, np.ndarray]
    wrong: np.ndarray
    unit: float
    seed: int

    @classmethod
    def of(cls, X: np.ndarray, y: np.ndarray, percent: int, seed: int, kind: str = "add") -> Trial:
        train, test = split(len(y), seed)
        dirty, wrong = corrupt(y[train], percent / 100, kind, seed)
        low, unit = dirty.min(), np.ptp(dirty)
        return cls(
            (X[train], (dirty - low) / unit), (X[test], (y[test] - low) / unit), wrong, unit, seed
        )

    def network(self, nodes: int = NODES) -> dict[str, Any]:
        """Return the options of `fit` and `search` that make the paper's network."""
        hidden = relm.Hidden(nodes, "sigmoid", init="uniform", scaling="minmax")
        return {"hidden": hidden, "intercept": False, "random_state": self.seed}

    def search(self, method: str, **scoring: Any) -> relm.SearchResult:
        """Search the paper's grid."""
        grid = {"C": C_GRID, "sigma": SIGMA_GRID} if method == "RESELM" else {"C": C_GRID}
        return relm.search(*self.train, METHODS[method], grid, **scoring, **self.network())

    def grid_errors(self, method: str) -> np.ndarray:
        """Return the test RMSE at each point of the grid, in the data's own units."""
        return self.unit * self.search(method, validation=self.test, scoring="rmse").scores

"""Data for the tests and benchmarks: public tables, generated ones, and their corruption."""

import os
from pathlib import Path

import numpy as np

# The 18 tables of the RESELM paper. docs/data.md gives their sources and the folder's format.
PAPER_SETS = (
    *("diabetes43", "pollution", "pyrim", "servo", "triazines", "mcpu", "bodyfat", "autompg"),
    *("boston", "concrete", "cooling", "heating", "yacht", "no2", "airfoil", "mg"),
    *("space_ga", "abalone"),
)


class MissingDataError(FileNotFoundError):
    """A public table isn't in the folder that ROBUSTELM_DATA names."""


def data_file(name: str) -> Path:
    """Return the path of a CSV file in the data folder."""
    folder = os.environ.get("ROBUSTELM_DATA")
    if not folder or not (path := Path(folder, f"{name}.csv")).is_file():
        raise MissingDataError(f"{name}.csv is not in ROBUSTELM_DATA ({folder or 'not set'})")
    return path


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a public table's inputs and its target, which is its last column."""
    table = np.loadtxt(data_file(name), delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def generate(
    rows: int, inputs: int = 4, noise: float = 0.05, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return inputs in [-1, 1] and a smooth target of size 1 that uses up to three of them."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, inputs))
    first, second, third = (X[:, column % inputs] for column in range(3))
    return X, np.sin(2 * first) + 0.5 * second * third + rng.normal(0, noise, rows)


def corrupt(
    y: np.ndarray, share: float, kind: str = "gross", seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return y with a share of its rows made wrong, and the mask of those rows.

    "add" adds U(min y, max y), as the RESELM paper does; "swap" replaces y by such a draw; "gross"
    adds U(-5, 5) max|y|, as the SuBER paper does.
    """
    rng = np.random.default_rng([seed, len(y)])
    wrong = rng.permutation(len(y)) < round(share * len(y))
    low, high = np.array([-5, 5]) * np.abs(y).max() if kind == "gross" else (y.min(), y.max())
    errors = {"add": y, "gross": y, "swap": 0}[kind] + rng.uniform(low, high, len(y))
    return np.where(wrong, errors, y), wrong


def split(rows: int, seed: int = 0, train: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return random training and test rows; two thirds train, unless a count is given."""
    order = np.random.default_rng(seed).permutation(rows)
    cut = 2 * rows // 3 if train is None else train
    return order[:cut], order[cut:]


def rmse(predicted: np.ndarray, observed: np.ndarray) -> float:
    """Return the root of the mean squared difference."""
    return float(np.sqrt(np.mean(np.square(predicted - observed))))


def geometric_mean(values: object) -> float:
    """Return the geometric mean of a sequence of ratios."""
    return float(np.exp(np.mean(np.log(list(values)))))

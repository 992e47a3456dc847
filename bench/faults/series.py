"""Random series, sound or with one kind of fault, for the benchmark and the tests."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

SOUND = (
    "white",
    "wandering",
    "smooth",
    "storms",
    "steps",
    "coarse",
    "nights",
    "dry season",
    "counts",
    "shifts",
    "valve",
    "uneven",
    "repeated",
    "long tails",
    "moody",
    "scattered",
    "bad input",
)
FAULTS = ("stuck", "placeholder", "offset", "scaled", "noisy")


class Series(NamedTuple):
    """Rows in the order of time, and which of them are wrong."""

    X: np.ndarray
    y: np.ndarray
    time: np.ndarray
    wrong: np.ndarray


def _memory(rng: np.random.Generator, rows: int, keep: float) -> np.ndarray:
    """Return an autoregression of unit variance."""
    values = lfilter([1], [1, -keep], rng.normal(size=rows + 500))[500:]
    return values * np.sqrt(1 - keep**2)


def sound(kind: str, seed: int, rows: int = 3000) -> Series:
    """Return a series with no faulty spell. Only "scattered" has wrong rows."""
    rng, time = np.random.default_rng([seed, SOUND.index(kind)]), np.arange(rows, dtype=float)
    period, noise = rng.choice([24, 48, 96]), rng.normal(size=rows)
    cycle, season = np.sin(2 * np.pi * time / period), np.sin(2 * np.pi * time / rows + seed)
    X = np.column_stack([cycle + 2 * season + 0.3 * rng.normal(size=rows), rng.normal(size=rows)])
    signal = 50 + 4 * X[:, 0] + 2 * np.sin(X[:, 1]) + 0.5 * X[:, 0] * X[:, 1]
    slow = 50 + 2 * cycle + 4 * season + lfilter([0.1], [1, -0.9], _memory(rng, rows, 0.98))
    y, wrong, starts = signal + noise, np.zeros(rows, bool), rng.integers(50, rows - 50, 12)
    if kind == "wandering":
        y = signal + 2 * _memory(rng, rows, 0.98) + 0.3 * noise
    elif kind == "smooth":
        y = slow + 0.03 * noise
    elif kind == "storms":  # they rise at once or in a few steps, and die away
        rain = np.bincount(starts, rng.lognormal(3, 1, 12), rows)
        flood = lfilter(np.ones(rng.integers(1, 5)), [1, -rng.uniform(0.7, 0.98)], rain)
        y = slow + flood * (1 + 0.05 * noise) + 0.03 * noise
    elif kind == "steps":
        y += np.cumsum(np.bincount(starts[:3], rng.normal(0, 15, 3), rows))
    elif kind == "coarse":
        y = np.round(slow - 2 * cycle * (season < 0) + 0.03 * noise)
    elif kind == "nights":
        y = np.maximum(cycle + 0.4 * season, 0) * (10 + _memory(rng, rows, 0.9))
    elif kind == "dry season":
        y = np.maximum(slow - 48 - 1.8 * cycle + 0.05 * noise, 0).round(2)
    elif kind == "counts":
        y = rng.poisson(np.exp(rng.uniform(-2, 2) + 0.6 * X[:, 0])).astype(float)
    elif kind == "shifts":  # a machine runs at fixed hours, which no input shows
        y += rng.uniform(10, 100) * (time % period < period * rng.uniform(0.2, 0.7))
    elif kind == "valve":
        X[:, 1] = (
            np.convolve(np.bincount(starts[: rng.integers(1, 6)], None, rows), np.ones(90))[:rows]
            > 0
        )
        y = (slow + 0.03 * noise if seed % 2 else 50 + 4 * X[:, 0] + noise) + 20 * X[:, 1]
    elif kind == "uneven":
        kept = (rng.random(rows) < 0.6) & (_memory(rng, rows, 0.99) < 1)
        return Series(X[kept], (slow + 0.03 * noise)[kept], time[kept], wrong[kept])
    elif kind == "repeated":
        time = np.sort(rng.integers(rows // 6, size=rows)).astype(float)
        y += _memory(rng, rows, 0.8)[time.astype(int)]
    elif kind == "long tails":
        y = signal + rng.standard_t(2, rows) if seed % 2 else np.exp(signal / 6 + noise / 2 - 6)
    elif kind == "moody":
        y = signal + noise * np.exp(0.6 * _memory(rng, rows, 0.99))
    elif kind == "scattered":
        wrong = rng.random(rows) < rng.uniform(0.05, 0.2)
        y += wrong * rng.choice([-1, 1], rows) * rng.uniform(8, 40, rows)
    elif kind == "bad input":
        X[starts[0] :][:150, 0], X[starts[1] :][:100, 0] = -9999, X[starts[1], 0]
    return Series(X, y, time, wrong)


def with_fault(series: Series, kind: str, seed: int) -> tuple[Series, np.ndarray]:
    """Return the series with one faulty spell, and the mask of that spell's rows."""
    rng, (X, y, time, wrong) = np.random.default_rng([seed, 100 + FAULTS.index(kind)]), series
    length = int(np.exp(rng.uniform(np.log(30), np.log(len(y) / 8))))
    first = rng.integers(60, len(y) - length - 60)
    spell = (time >= time[first]) & (time < time[first + length])
    size = rng.uniform(2, 5) * np.subtract(*np.quantile(y, [0.84, 0.16])) / 2
    values = {
        "stuck": y[first],
        "placeholder": rng.choice([0, -9999, 999]),
        "offset": y + rng.choice([-1, 1]) * size,
        "scaled": y * rng.choice([0.01, 0.4536, 2.2046, 10, 1000]),
        "noisy": y + size * rng.normal(size=len(y)),
    }[kind]
    if rng.random() < 0.3:  # the logger fails as a whole
        X = np.where(spell[:, None] & (np.arange(X.shape[1]) == 0), rng.choice([0, 7999]), X)
    return Series(X, np.where(spell, values, y), time, wrong | spell), spell

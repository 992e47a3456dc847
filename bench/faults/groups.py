"""Random groups, sound or with one faulty among them, for the benchmark and the tests."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

SOUND = (
    "alike",
    "levels",
    "factors",
    "sizes",
    "long tails",
    "spreads",
    "slopes",
    "counts",
    "scattered",
    "few",
    "small",
)
FAULTS = ("stuck", "placeholder", "offset", "scaled", "noisy", "shuffled")
SOUND_LABELS = ("alike", "base rates", "hard cases", "flips", "small")
LABEL_FAULTS = ("random", "flipped", "constant")


class Groups(NamedTuple):
    """Rows, and the group of each."""

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray


def _layout(rng: np.random.Generator, kind: str, rows: int) -> tuple[int, np.ndarray, np.ndarray]:
    count = {"few": rng.integers(3, 8), "small": rows // 6}.get(kind, rng.integers(15, 60))
    groups = rng.integers(count, size=rows)
    groups[:10] = 0
    return count, groups, rng.normal(size=(rows, 3))


def sound(kind: str, seed: int, rows: int = 3000) -> Groups:
    """Return amounts whose groups really differ. Only "scattered" has wrong rows."""
    rng = np.random.default_rng([seed, SOUND.index(kind)])
    count, groups, X = _layout(rng, kind, rows)
    effect, other, noise = *rng.normal(size=(2, count))[:, groups], rng.normal(size=rows)
    signal = 3 * X[:, 0] + 2 * np.sin(2 * X[:, 1])
    y = 40 + signal + noise + (kind != "alike") * effect
    if kind in ("factors", "sizes"):
        y = 40 * np.exp(signal / 10 + noise / 10 + effect * (0.1 if kind == "factors" else 0.8))
    elif kind == "long tails":
        y += rng.standard_t(4, count)[groups] - effect
    elif kind == "spreads":
        y += noise * (np.exp(0.5 * other) - 1)
    elif kind == "slopes":
        y += 0.4 * other * signal
    elif kind == "counts":
        y = rng.poisson(np.exp(rng.uniform(-1, 3) + signal / 8 + effect)).astype(float)
    elif kind in ("scattered", "small"):
        y += (rng.random(rows) < 0.15) * rng.uniform(-40, 40, rows)
    return Groups(X, y, groups)


def with_fault(table: Groups, kind: str, seed: int) -> Groups:
    """Return the table with a fault in group 0."""
    rng, (X, y, groups) = np.random.default_rng([seed, 100 + FAULTS.index(kind)]), table
    spread = np.subtract(*np.quantile(y, [0.84, 0.16])) / 2
    values = {
        "stuck": y[0],
        "placeholder": rng.choice([0, -9999, 999]),
        "offset": y + rng.choice([-1, 1]) * rng.uniform(3, 8) * spread,
        "scaled": y * rng.choice([0.01, 0.4536, 2.2046, 10, 1000]),
        "noisy": y + rng.uniform(2, 5) * spread * rng.normal(size=len(y)),
        "shuffled": rng.permutation(y),
    }[kind]
    return Groups(X, np.where(groups == 0, values, y), groups)


def labels(kind: str, fault: str | None, seed: int, rows: int = 3000) -> Groups:
    """Return labels by careful labellers, or with a `fault` by a careless one: group 0."""
    rng = np.random.default_rng([seed, 200 + SOUND_LABELS.index(kind)])
    count, groups, X = _layout(rng, kind, rows)
    classes = 2 + seed % 3
    if kind == "hard cases":
        X *= rng.uniform(0.2, 1.2, count)[groups, None]
    scores = 2 * X @ rng.normal(size=(3, classes))
    if kind == "base rates":
        scores += 2 * rng.normal(size=(count, classes))[groups]
    y, guesses = (
        (scores + rng.gumbel(size=scores.shape)).argmax(1),
        rng.integers(classes, size=rows),
    )
    if kind == "flips":
        y = np.where(rng.random(rows) < rng.uniform(0, 0.3, count)[groups], guesses, y)
    wrong = {None: y, "random": guesses, "flipped": (y + 1) % classes, "constant": 0}[fault]
    return Groups(X, np.where(groups == 0, wrong, y), groups)

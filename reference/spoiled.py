"""Random tables with many shapes of sound targets, and many kinds of wrong ones.

The error model was developed without the shapes and errors that are named in ASIDE.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import expit

Draw = Callable[[Generator, np.ndarray], np.ndarray]


def _noise(rng: Generator, like: np.ndarray) -> np.ndarray:
    return rng.standard_normal(len(like))


def _level(rng: Generator, signal: np.ndarray) -> np.ndarray:
    return np.exp(rng.uniform(0.3, 0.8) * signal)


def _size(rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(0.1), np.log(1))))


def _prices(rng: Generator, signal: np.ndarray) -> np.ndarray:
    return np.round(
        1e4 * _level(rng, signal) * np.exp(rng.uniform(0.1, 0.35) * _noise(rng, signal))
    )


def _binary(rng: Generator, signal: np.ndarray) -> np.ndarray:
    return 1.0 * (rng.random(len(signal)) < expit(rng.uniform(0.5, 3) * signal - rng.uniform(0, 3)))


def _ratings(rng: Generator, signal: np.ndarray) -> np.ndarray:
    opinion = rng.uniform(3, 4.5) + 0.8 * signal + _size(rng) * _noise(rng, signal)
    return np.clip(np.round(opinion), 1, 5)


def _shares(rng: Generator, signal: np.ndarray) -> np.ndarray:
    mean, precision = expit(signal + rng.uniform(-1, 1)), 2 / _size(rng) ** 1.3
    return rng.beta(mean * precision, (1 - mean) * precision)


def _successes(rng: Generator, signal: np.ndarray) -> np.ndarray:
    trials = rng.integers(1, rng.integers(4, 12), len(signal))
    return rng.binomial(trials, expit(signal)) / trials


def _spending(rng: Generator, signal: np.ndarray) -> np.ndarray:
    spends = rng.random(len(signal)) < expit(rng.uniform(-1, 1.5) + rng.uniform(0, 1) * signal)
    return spends * _level(rng, signal) * rng.lognormal(3, rng.uniform(0.5, 1.2), len(signal))


def _heaped(rng: Generator, signal: np.ndarray) -> np.ndarray:
    steps = rng.choice([1, 5, 10], len(signal))
    return steps * np.ceil(20 * _level(rng, signal) * rng.gamma(5, 0.2, len(signal)) / steps)


def _claims(rng: Generator, signal: np.ndarray) -> np.ndarray:
    return 100 * rng.gamma(rng.uniform(1, 3) * rng.poisson(_level(rng, signal) * 2 * _size(rng)))


# Each draws targets from a signal of mean 0 and deviation 1.
SHAPES: dict[str, Draw] = {
    "normal": lambda r, s: r.uniform(0, 10) + s + _size(r) * _noise(r, s),
    "student": lambda r, s: 5 + s + 0.7 * _size(r) * r.standard_t(r.uniform(3, 6), len(s)),
    "skewed": lambda r, s: 4 + s + _size(r) * r.gamma(r.uniform(1, 3), 0.7, len(s)),
    "prices": _prices,
    "lognormal": lambda r, s: _level(r, s) * r.lognormal(0, r.uniform(0.5, 1.4), len(s)),
    "gamma": lambda r, s: r.gamma(0.3 / _size(r), 50 * _level(r, s)),
    "weibull": lambda r, s: _level(r, s) * r.weibull(r.uniform(0.6, 2.5), len(s)),
    "spending": _spending,
    "binary": _binary,
    "ratings": _ratings,
    "shares": _shares,
    "successes": _successes,
    "rare counts": lambda r, s: 1.0 * r.poisson(0.3 * _size(r) * _level(r, s)),
    "counts": lambda r, s: 1.0 * r.poisson(3 / _size(r) * _level(r, s) * r.gamma(8, 1 / 8, len(s))),
    "capped": lambda r, s: np.clip(50 + 35 * (s + 0.6 * _size(r) * _noise(r, s)), 0, 100),
    "heaped": _heaped,
    "claims": _claims,
    "pareto": lambda r, s: _level(r, s) * (1 + r.pareto(r.uniform(2.2, 4), len(s))),
    "squared": lambda r, s: (1 + s + _size(r) * _noise(r, s)) ** 2,
    "losses": lambda r, s: 10 + s - _size(r) * r.gumbel(0, 1, len(s)),
    "uniform": lambda r, s: s + 2 * _size(r) * r.uniform(-1, 1, len(s)),
    "two levels": lambda r, s: 10 + 6 * expit(5 * s - 3) + (0.2 + _size(r)) * _noise(r, s),
}


def _mixed(rng: Generator, y: np.ndarray) -> np.ndarray:
    kinds = ["copied", "tenfold", "zero", "unit", "high"]
    return np.choose(rng.integers(len(kinds), size=len(y)), [ERRORS[k](rng, y) for k in kinds])


# Each draws a wrong value for every row, from the sound targets.
ERRORS: dict[str, Draw] = {
    "copied": lambda r, y: r.permutation(y),
    "mixed": _mixed,
    "added": lambda r, y: y + r.uniform(y.min(), y.max(), len(y)),
    "gross": lambda r, y: y + r.uniform(-5, 5, len(y)) * np.abs(y).max(),
    "code": lambda r, y: np.full(len(y), r.choice([-99, 99]) * np.ceil(np.abs(y).max())),
    "zero": lambda r, y: 0 * y,
    "tenfold": lambda r, y: 10 * y,
    "unit": lambda r, y: r.uniform(1.8, 4) * y,
    "high": lambda r, y: y + y.std() * (r.uniform(1.5, 3) + r.gamma(1.5, 1.5, len(y))),
    "anywhere": lambda r, y: r.uniform(y.min(), y.max(), len(y)),
    "sign": lambda r, y: -y,
    "offset": lambda r, y: y + r.choice([-1, 1]) * r.uniform(3, 6) * y.std(),
    "noisy": lambda r, y: y + r.uniform(4, 10) * y.std() * _noise(r, y),
    "decimal": lambda r, y: y * 10.0 ** r.choice([-2, -1, 1, 2, 3], len(y)),
    "imputed": lambda r, y: np.full(len(y), y.mean()),
}
ASIDE = {"claims", "pareto", "squared", "losses", "uniform", "two levels"}
ASIDE |= {"sign", "offset", "noisy", "decimal", "imputed"}


def sound_table(shape: str, rows: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return four inputs, and targets of this shape that follow a random smooth function."""
    X = rng.standard_normal((rows, 4))
    first, second, third = (X @ np.linalg.qr(rng.standard_normal((4, 3)))[0]).T
    signal = first + rng.uniform(0, 1) * np.sin(1.5 * second)
    signal += rng.uniform(0, 1) * np.tanh(third) * np.tanh(second)
    return X, SHAPES[shape](rng, (signal - signal.mean()) / signal.std())


def spoil(y: np.ndarray, error: str, share: float, rng: Generator) -> np.ndarray:
    """Return y with about this share replaced, to y's own decimals, which so give nothing away."""
    decimals = next((k for k in range(7) if np.allclose(y, y.round(k), 0, 1e-9)), 12)
    return np.where(rng.random(len(y)) < share, ERRORS[error](rng, y).round(decimals), y)

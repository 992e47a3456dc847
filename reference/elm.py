"""The methods in careful pure NumPy: the tests' oracle and the benchmarks' baseline.

Each factors once where it can and works in place. There is no intercept, as in the papers.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np


def sigmoid_layer(X: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Return sigmoid(X @ weights + bias), with one array of that size."""
    H = X @ -weights
    H -= bias
    with np.errstate(over="ignore"):
        np.exp(H, out=H)
    H += 1
    return np.reciprocal(H, out=H)


def features(network: object, X: np.ndarray) -> np.ndarray:
    """Return the features of a fitted model's network, in the precision of X."""
    scaled = X - network.offset.astype(X.dtype)
    scaled *= network.factor.astype(X.dtype)
    if np.isfinite([network.low, network.high]).any():
        np.clip(scaled, network.low, network.high, out=scaled)
    H = scaled
    for weights, bias in zip(network.weights, network.biases, strict=True):
        weights, bias = weights.astype(X.dtype), bias.astype(X.dtype)
        if network.activation == "sigmoid":
            H = sigmoid_layer(H, weights, bias)
            continue
        H = H @ weights
        H += bias
        if network.activation == "tanh":
            np.tanh(H, out=H)
        else:
            np.maximum(H, 0 if network.activation == "relu" else 0.1 * H, out=H)
    return np.hstack([H, scaled]) if network.direct else H


def _system(H: np.ndarray, C: float | np.ndarray) -> np.ndarray:
    gram = H.T @ H if len(H) >= H.shape[1] else H @ H.T
    gram[np.diag_indices_from(gram)] += 1 / C
    return gram


def ridge(H: np.ndarray, y: np.ndarray, C: float, weights: np.ndarray | None = None) -> np.ndarray:
    """Solve the ridge system, in the dual form if there are fewer rows than features."""
    if weights is not None:
        roots = np.sqrt(weights)
        H, y = H * roots[:, None], (y.T * roots).T
    if len(H) >= H.shape[1]:
        return np.linalg.solve(_system(H, C), H.T @ y)
    return H.T @ np.linalg.solve(_system(H, C), y)


def norms(residuals: np.ndarray) -> np.ndarray:
    """Return the size of each row's residuals."""
    return np.abs(residuals) if residuals.ndim == 1 else np.linalg.norm(residuals, axis=1)


def reselm_iterates(H: np.ndarray, y: np.ndarray, C: float, sigma: float) -> Iterator[np.ndarray]:
    """Yield the start, and then each step of RESELM's Algorithm 1."""
    inverse = np.linalg.inv(_system(H, C))
    primal = len(H) >= H.shape[1]
    unknowns = inverse @ (H.T @ y if primal else y)
    while True:
        coef = unknowns if primal else H.T @ unknowns
        yield coef
        residuals = y - H @ coef
        pull = (residuals.T * np.exp(-((norms(residuals) / sigma) ** 2))).T
        # The step is taken as a correction, so that the inverse's rounding doesn't add up.
        unknowns = unknowns + inverse @ ((H.T @ pull if primal else pull) - unknowns / C)


def reselm(H: np.ndarray, y: np.ndarray, C: float, sigma: float, steps: int) -> np.ndarray:
    """Return RESELM's coefficients after that many steps."""
    return next(islice(reselm_iterates(H, y, C, sigma), steps, None))


def reselm_objective(
    H: np.ndarray, y: np.ndarray, C: float, sigma: float, coef: np.ndarray
) -> float:
    """Return the objective of the paper's equation 9."""
    losses = -(sigma**2) * np.expm1(-((norms(y - H @ coef) / sigma) ** 2))
    return float(np.sum(coef**2) + C * losses.sum()) / 2


def suber(H: np.ndarray, y: np.ndarray, C: float, count: int, steps: int) -> np.ndarray:
    """Return SuBER's coefficients for `count` kept rows, after at most that many refits."""
    coef, kept = ridge(H, y, C), None
    for _ in range(steps):
        subset = np.sort(np.argpartition(norms(y - H @ coef), count - 1)[:count])
        if np.array_equal(subset, kept):
            break
        coef, kept = ridge(H[subset], y[subset], C), subset
    return coef


IRLS_WEIGHTS = {
    "l1": lambda u: 1 / np.maximum(u, 1e-6),
    "huber": lambda u: 1 / np.maximum(u / 1.345, 1),
    "bisquare": lambda u: np.maximum(1 - (u / 4.685) ** 2, 0) ** 2,
    "welsch": lambda u: np.exp(-((u / 2.985) ** 2)),
}


def irls(H: np.ndarray, y: np.ndarray, C: float, loss: str, steps: int) -> np.ndarray:
    """Return IRLS's coefficients, with an l2 penalty, after that many refits."""
    coef = ridge(H, y, C)
    for _ in range(steps):
        sizes = norms(y - H @ coef)
        coef = ridge(H, y, C, IRLS_WEIGHTS[loss](sizes * 0.6745 / np.median(sizes)))
    return coef


def irwelm(H: np.ndarray, y: np.ndarray, C: float, steps: int) -> np.ndarray:
    """Return IRWELM's coefficients after that many refits; WELM has one."""
    coef = ridge(H, y, C)
    for _ in range(steps):
        residuals = y - H @ coef
        deviation = np.subtract(*np.quantile(residuals, [0.75, 0.25])) / (2 * 0.6745)
        coef = ridge(H, y, C, np.clip((3 - np.abs(residuals) / deviation) / 0.5, 1e-4, 1))
    return coef


def orelm(H: np.ndarray, y: np.ndarray, C: float, steps: int) -> np.ndarray:
    """Return ORELM's coefficients after that many steps, with the updates as published."""
    mu = 2 * len(y) / np.abs(y).sum()
    errors, multipliers = np.zeros_like(y), np.zeros_like(y)
    for _ in range(steps + 1):
        coef = ridge(H, y - errors + multipliers / mu, C * mu / 2)
        residuals = y - H @ coef
        shifted = residuals + multipliers / mu
        errors = np.sign(shifted) * np.maximum(np.abs(shifted) - 1 / mu, 0)
        multipliers += mu * (residuals - errors)
    return coef

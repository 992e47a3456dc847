"""The cell layer in plain NumPy, for given questions."""

import numpy as np

FOLDS = 8


def cells_of(X: np.ndarray, inputs: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return each row's cell in one block. The first answer is the highest bit."""
    return (X[:, inputs] > thresholds) @ (2 ** np.arange(len(inputs))[::-1])


def block_means(
    cells: np.ndarray, depth: int, residuals: np.ndarray, weights: np.ndarray, ridge: float
) -> np.ndarray:
    """Return each cell's ridge fit, in which it is pulled toward the cell that it split from."""
    means = np.zeros(1)
    for level in range(depth + 1):
        groups, parents = cells >> (depth - level), np.repeat(means, 2 if level else 1)
        pulls = np.bincount(groups, weights * residuals, 2**level)
        means = (pulls + ridge * parents) / (np.bincount(groups, weights, 2**level) + ridge)
    return means


def solve(
    X: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray,
    inputs: np.ndarray,
    thresholds: np.ndarray,
    rate: float,
    ridge: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values, of shape (blocks, cells), and each row's prediction out of fold.

    The layer is fitted once without each fold, and its values are the mean of those fits.
    """
    blocks, depth = inputs.shape
    values, left_out = np.zeros((blocks, 2**depth)), np.zeros(len(y))
    for fold in range(FOLDS):
        residuals = y.copy()
        for block in range(blocks):
            cells = cells_of(X, inputs[block], thresholds[block])
            fitted = rate * block_means(cells, depth, residuals, weights * (folds != fold), ridge)
            residuals -= fitted[cells]
            values[block] += fitted / FOLDS
        left_out[folds == fold] = (y - residuals)[folds == fold]
    return values, left_out


def predict(
    X: np.ndarray, inputs: np.ndarray, thresholds: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Return the sum over the blocks of each row's value."""
    blocks = zip(inputs, thresholds, values.astype(float), strict=True)
    return sum(table[cells_of(X, asked, cuts)] for asked, cuts, table in blocks)

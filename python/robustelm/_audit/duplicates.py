"""Rows that are exact copies of earlier ones."""

from __future__ import annotations

import numpy as np

from robustelm import _native
from robustelm._types import Array

_ABOVE_CHANCE = 10


def first_copies(values: Array) -> Array:
    """Return the position of the first row that equals each row.

    Where the columns have so few values that rows agree by chance, each row is its own first.
    """
    rows = np.arange(len(values))
    if not values.shape[1]:
        return rows
    plain = np.nan_to_num(values + 0.0, nan=-1.23456789e300)  # one zero, and one kind of gap
    keys = _native.core.fingerprints(np.ascontiguousarray(plain), 0, 1)
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    if not (copies := len(rows) - len(firsts)):
        return rows
    pairs = len(rows) ** 2 / 2  # that would agree if the columns were independent
    for column in plain.T:
        pairs *= np.sum((np.unique(column, return_counts=True)[1] / len(rows)) ** 2)
    return firsts[inverse] if copies > _ABOVE_CHANCE * pairs else rows

"""Where each level's rows lie among the numeric columns, such as a suburb's place on the map.

Levels with like rows tend to respond alike, and no wrong target can disturb this view of them.
"""

from __future__ import annotations

import numpy as np

from robustelm._input.training import Training
from robustelm._types import Array

_MOST_DIRECTIONS = 2
_PRIOR_ROWS = 3  # a level counts as having this many average rows besides its own
# Along a direction, the levels must differ this many times as much as chance would make them.
_ABOVE_CHANCE = 5


def profile_tables(codes: Array, count: int, training: Training) -> list[Array]:
    """Return the levels' mean ranks along the directions in which they differ most, if any.

    The last level stands for an unseen one, and lies at the centre.
    """
    study = training.study()
    if not len(ranks := study.ranked_numbers):
        return []
    codes = codes[study.rows]
    weights = np.where(codes == count - 1, 0, study.weights)
    totals, squares = np.bincount(codes, weights, count), np.bincount(codes, weights**2, count)
    present = squares > 0
    sizes = totals[present] ** 2 / squares[present]  # Kish's effective number of rows
    sums = np.array([np.bincount(codes, weights * column, count)[present] for column in ranks])
    means = sums / totals[present]
    spreads, directions = np.linalg.eigh(np.einsum("al,bl->ab", means * sizes, means))
    # The Marchenko-Pastur edge for levels drawn at random; uniform ranks have variance 1/12.
    chance = (np.sqrt(len(sizes)) + np.sqrt(len(ranks))) ** 2 / 12
    tables = []
    for direction in directions.T[spreads > _ABOVE_CHANCE * chance][::-1][:_MOST_DIRECTIONS]:
        sign = np.sign(direction[np.argmax(np.abs(direction) > np.abs(direction).max() / 2)])
        table = np.zeros(count)
        table[present] = (
            sign * np.einsum("a,al->l", direction, means) * sizes / (sizes + _PRIOR_ROWS)
        )
        tables.append(table)
    return tables

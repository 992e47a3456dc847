"""What the targets say of each level of a category, with each fold left out in turn."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.study import Factor
from robustelm._input.training import Training
from robustelm._types import Array

# The levels must differ by this many standard errors more than chance would make them.
_SIGNIFICANT = 3.0
_ROWS_FOR_A_CURVE, _FEWEST_ROWS_FOR_A_CURVE, _MOST_CURVES = 40, 4, 6


class LevelTables(NamedTuple):
    """Tables of (levels, folds + 1). Column k leaves out fold k, and the last none."""

    effects: list[Array]  # none if the levels differ no more than by chance
    frequencies: Array  # 0 for a level without rows


def level_tables(codes: Array, count: int, folds: Array, training: Training) -> LevelTables:
    """Return what is known of each level. The last stands for an unseen one, and is ignored.

    There are two views of the target: its mean rank suits any distribution, and its robust centre
    is sharper where it has a clear bulk.
    """
    rows = folds, np.where(codes == count - 1, 0, training.weights), Factor.of_codes(codes, count)
    means, evidence, frequencies = _native.core.level_means(*rows, training.scores)
    if evidence < _SIGNIFICANT:
        return LevelTables([], frequencies)
    centres = (
        _native.core.level_centres(*rows, places, training.threads) for places in training.centred
    )
    return LevelTables([*means, *(table - table[-1, -1] for table in centres)], frequencies)


def curve_tables(
    codes: Array, count: int, folds: Array, training: Training
) -> list[tuple[int, Array]]:
    """Return the coefficients of the levels' own curves, each after the column that it is in."""
    if len(training.rows) < _FEWEST_ROWS_FOR_A_CURVE * count:
        return []
    study = training.study(_ROWS_FOR_A_CURVE * count)
    if not (columns := list(study.quantities)):
        return []
    category = Factor.of_codes(codes[study.rows], count)
    curves = [
        (columns[column], table)
        for residuals, weights in study.leftovers
        for column, table in _native.core.level_curves(
            folds[study.rows],
            np.where(category.codes == count - 1, 0, weights),
            category,
            list(study.quantities.values()),
            residuals,
        )
    ]
    return curves[:_MOST_CURVES]

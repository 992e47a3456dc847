"""Two cells of a row that are in each other's columns."""

from __future__ import annotations

import numpy as np

from robustelm._audit.panel import Panel
from robustelm._audit.predictors import Rows
from robustelm._input.frame import Frame
from robustelm._input.raw_column import pick
from robustelm._types import Array

_ODD, _CALM = -1.0, -3.0  # log-odds, before and after
_TRIED = 3  # of a row's oddest cells


def _moved(frame: Frame, values: Array, source: int, target: int) -> Array:
    """Return one column's values as another would hold them, or NaN where it can't."""
    if frame.levels[source] and frame.levels[target]:
        codes = {level: code for code, level in enumerate(frame.levels[target])}
        return pick(
            [codes.get(level, np.nan) for level in frame.levels[source]], values.astype(int)
        )
    return values if frame.kinds[source] == frame.kinds[target] else np.full(len(values), np.nan)


def find_swaps(panel: Panel, rows: Rows, observed: Array, odds: Array) -> tuple[Array, Array]:
    """Return the rows and two columns of each swap, and the two values that belong there.

    Both cells must be odd where they are, and at home in the other's place.
    """
    places = np.flatnonzero(np.count_nonzero(odds > _ODD, axis=1) >= 2)
    oddest = np.argsort(-odds[places], axis=1, kind="stable")[:, :_TRIED]
    pairs = np.column_stack(np.triu_indices(oddest.shape[1], 1))
    columns = np.sort(oddest[:, pairs].reshape(-1, 2), axis=1)
    places = np.repeat(places, len(pairs))[:, None]
    odd = (odds[places, columns] > _ODD).all(axis=1)
    places, columns = places[odd], columns[odd]

    before, moved = observed[places, columns], np.full(columns.shape, np.nan)
    for first, second in np.unique(columns, axis=0):
        pair = (columns[:, 0] == first) & (columns[:, 1] == second)
        moved[pair, 0] = _moved(rows.frame, before[pair, 1], second, first)
        moved[pair, 1] = _moved(rows.frame, before[pair, 0], first, second)
    possible = ~np.isnan(moved).any(axis=1)
    places, columns, moved = places[possible], columns[possible], moved[possible]

    trials, after = rows.take(places[:, 0]), np.zeros(columns.shape)
    np.put_along_axis(trials.frame.values, columns, moved, axis=1)

    def judge(at: int) -> None:
        which, side = np.nonzero(columns == at)
        after[which, side] = panel.odds(at, trials.take(which), moved[which, side])

    panel.each(judge, np.unique(columns).tolist())
    calm = np.flatnonzero(after.max(axis=1, initial=-np.inf) < _CALM)
    calm = calm[np.unique(places[calm, 0], return_index=True)[1]]  # one for each row
    return np.hstack([places, columns])[calm], moved[calm]

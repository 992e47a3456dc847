"""Deciding which cell of an odd row is the wrong one.

One wrong cell makes its neighbours look wrong too. So each suspect is in turn replaced by its
expected value, and the blame goes to the one whose replacement leaves the least doubt in the row.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from robustelm._audit.panel import NO_DOUBT, Panel
from robustelm._audit.predictors import Rows
from robustelm._types import Array

_SUSPECT = -2.5  # log-odds
_SURE = 0.9  # a cell this likely wrong is mended, and the rest of its row is judged again
_PASSES, _MOST_SUSPECTS = 3, 6
_MILD = 7.0  # doubt down to minus this in log-odds still counts against a mended row


class Blame(NamedTuple):
    """Each array is rows by columns."""

    probability: Array
    odds: Array  # the log-odds of each cell, as if the rest of its row were right


def row_odds(panel: Panel, rows: Rows, observed: Array) -> Array:
    """Return the log-odds of every cell by itself."""
    odds = np.full(observed.shape, NO_DOUBT)

    def judge(at: int) -> None:
        odds[:, at] = panel.odds(at, rows, observed[:, at])

    panel.each(judge, panel.judges)
    return odds


def _odds_after_mending(
    panel: Panel, rows: Rows, observed: Array, odds: Array, suspects: tuple[Array, Array]
) -> Array:
    """Return, for each suspect, the log-odds of its row's other cells once it is mended."""
    places, columns = suspects
    mended = columns[:, None] == np.arange(odds.shape[1])
    trials, after = panel.mended(rows.take(places), mended), odds[places]

    def judge(at: int) -> None:
        if len(which := np.flatnonzero(panel.reads[at, columns])):
            after[which, at] = panel.odds(at, trials.take(which), observed[places[which], at])

    panel.each(judge, panel.judges)
    after[mended] = NO_DOUBT
    return after


def _shared_out(panel: Panel, rows: Rows, observed: Array, odds: Array) -> Array:
    """Return each cell's probability. It competes with the cells that judge it, or it judges."""
    width = odds.shape[1]
    rivals = (panel.reads | panel.reads.T | np.eye(width, dtype=bool)).astype(float)
    probability: Array = 1 / (1 + np.exp(-odds))
    most = _MOST_SUSPECTS + width // 15
    suspect = odds > _SUSPECT
    crowded = np.flatnonzero(suspect.sum(axis=1) > most)
    suspect[crowded] &= np.argsort(np.argsort(-odds[crowded], axis=1), axis=1) < most
    places, columns = np.nonzero(suspect)
    if not len(places):
        return probability
    after = _odds_after_mending(panel, rows, observed, odds, (places, columns))
    touched, starts, row_of = np.unique(places, return_index=True, return_inverse=True)

    merit = odds[places, columns] - np.logaddexp(0, after + _MILD).sum(axis=1)
    merit -= np.maximum.reduceat(merit, starts)[row_of]
    weights = np.exp(merit.clip(-600))[:, None] * rivals[columns]
    given = np.exp(after) / (1 + np.exp(after) @ rivals)  # that a cell is wrong, if the suspect is
    given[np.arange(len(columns)), columns] = 1
    if_any = np.add.reduceat(weights * given, starts) / (np.add.reduceat(weights, starts) + 1e-300)
    total = np.where(suspect[touched], np.exp(odds[touched]), 0) @ rivals
    if_none = np.where(suspect[touched], 0, probability[touched])
    probability[touched] = (total * if_any + if_none) / (1 + total)
    return probability


def blame(panel: Panel, rows: Rows, observed: Array) -> Blame:
    """Judge the `observed` values of some rows. Those that are NaN are not suspected."""
    odds = row_odds(panel, rows, observed)
    found = Blame(_shared_out(panel, rows, observed, odds), odds)
    places, probability = np.arange(len(odds)), found.probability
    for _ in range(_PASSES - 1):
        sure = (probability > _SURE) & ~np.isnan(observed)
        again: Any = sure.any(axis=1) & ((odds > _SUSPECT) & ~sure).any(axis=1)
        if not again.any():
            break
        places, sure = places[again], sure[again]
        rows = panel.mended(rows.take(again), sure)
        observed = np.where(sure, np.nan, observed[again])
        odds = row_odds(panel, rows, observed)
        probability = _shared_out(panel, rows, observed, odds)
        found.probability[places] = np.where(
            np.isnan(observed), found.probability[places], probability
        )
    return found

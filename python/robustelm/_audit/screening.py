"""The table as the models see it: its different rows, shuffled, less the values set aside."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from robustelm._audit.causes import WEIGHED
from robustelm._audit.clusters import far_clusters
from robustelm._audit.duplicates import first_copies
from robustelm._audit.panel import Panel
from robustelm._audit.patterns import Suspicion
from robustelm._audit.placeholders import evident_placeholders, hidden_placeholder
from robustelm._audit.predictors import Rows
from robustelm._audit.related import related_columns
from robustelm._audit.sheet import COUNTER, Sheet
from robustelm._audit.spelling import misspellings
from robustelm._input.values import NUMBERED
from robustelm._support.randomness import generator
from robustelm._types import Array

_HUGE = 1e150  # larger numbers count as this, so that their squares are finite
_ROWS = 15_000  # that are searched for a hidden placeholder


class Screened:
    """A table, and the patterns that single columns show.

    Attributes
    ----------
    firsts : for each of the sheet's rows, the first one that equals it
    places : for each of the sheet's rows, its position in the arrays below
    given : the values
    observed : the same, but NaN where they are set aside, and mended where they are misspelt
    convicted : whether each cell is wrong by a pattern
    inputs : those of each column that is to be judged
    """

    def __init__(self, sheet: Sheet, objections: list[str], chosen: list[int], seed: int) -> None:
        self._sheet = sheet
        telling = [at for at, objection in enumerate(objections) if objection != COUNTER]
        keys = [sheet.structure.groups, sheet.structure.times] if sheet.structure else []
        whole = [sheet.frame.values[:, telling], *(each for each in keys if each is not None)]
        self.firsts = first_copies(np.column_stack(whole))
        order = generator(seed).permutation(np.unique(self.firsts))
        self.places = np.empty(len(self.firsts), np.intp)
        self.places[order] = np.arange(len(order))
        self.places = self.places[self.firsts]
        given = np.asfortranarray(sheet.frame.values[order])
        self.given, self.convicted = given.clip(-_HUGE, _HUGE), np.isinf(given)
        self.observed = np.where(self.convicted, np.nan, self.given)
        for row, at in sheet.unread:
            self.set_aside(row, at)
        self.suspicions: list[Suspicion] = []

        usable = [at for at, objection in enumerate(objections) if not objection]
        frame = self.rows().frame
        inputs = related_columns(frame, usable)
        # A chosen column's inputs are judged too, because the blame may be theirs.
        needed = sorted({at for own in chosen if own in inputs for at in (own, *inputs[own])})
        self._note(evident_placeholders(sheet, frame, {at: inputs[at] for at in needed}))
        for at in needed:
            if not frame.levels[at]:
                self._note(far_clusters(sheet, at, self.observed[:, at]))
        inputs = related_columns(frame, usable) if self.suspicions else inputs
        self.inputs = {at: inputs[at] for at in needed}

    def rows(self, some: slice = slice(None)) -> Rows:
        """Return the observed values."""
        values = self.observed[some]
        return Rows(self._sheet.frame.with_values(values), np.arange(len(values)))

    def filled(self, panel: Panel, some: slice = slice(None)) -> Rows:
        """Return the observed values, with expected ones where wrong ones were set aside."""
        return panel.mended(self.rows(some), self.convicted[some] & np.isnan(self.observed[some]))

    def set_aside(self, rows: Array | int, at: int) -> None:
        """Keep some of the sheet's cells, which are wrong, from the models."""
        self.observed[self.places[rows], at], self.convicted[self.places[rows], at] = np.nan, True

    def holding(self, suspicion: Suspicion) -> Array:
        """Return whether each row holds one of the suspect values."""
        return np.isin(self.given[:, suspicion.at], suspicion.values)

    def known_rates(self) -> Array:
        """Return the rate of each weighed cause among the cells set aside, for each column."""
        rates = np.zeros((self.given.shape[1], WEIGHED))
        for each in self.suspicions:
            if each.cause is not None and each.cause < WEIGHED:
                rates[each.at, each.cause] += self.holding(each).mean()
        return rates

    def _note(self, suspicions: Iterator[Suspicion]) -> None:
        for each in list(suspicions):
            self.suspicions.append(each)
            if each.cause is not None or each.hidden:
                held = self.holding(each)
                self.observed[held, each.at] = np.nan if each.meant is None else each.meant
                self.convicted[held, each.at] = each.cause is not None

    def screen_again(self, panel: Panel) -> None:
        """Set aside the patterns that only show against the rest of their rows."""
        sheet, rows, some = self._sheet, self.rows(), self.rows(slice(_ROWS))

        def search(at: int) -> list[Suspicion]:
            (kind, values, levels), judge = some.frame.column(at), panel.judges[at]
            if levels:
                return [] if kind == NUMBERED else list(misspellings(sheet, at, rows, judge))
            return list(hidden_placeholder(sheet, at, values, lambda: judge.expected(some)))

        self._note(each for found in panel.each(search, panel.judges) for each in found)

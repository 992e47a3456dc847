"""A judge for every column."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._audit.causes import Cause
from robustelm._audit.judges import Judge, LevelJudge, NumberJudge
from robustelm._audit.predictors import Lesson, Rows
from robustelm._audit.rates import Evidence, table_rates
from robustelm._audit.sheet import FEWEST_VALUES
from robustelm._audit.workers import Workers
from robustelm._support.randomness import generator
from robustelm._types import Array

NO_DOUBT = -30.0  # the log-odds of a cell that isn't judged
_DECOYS = 1_000
# Errors that chance makes a little commoner than their rate must not pass for a sound tail.
_MARGIN = 1.2


class Course(NamedTuple):
    """How hard a panel learns."""

    rows: int  # the most
    folds: int
    effort: float
    share: float  # of the audit's time, for the progress bar


class _Trained(NamedTuple):
    judge: Judge
    real: Evidence
    decoys: tuple[Rows, Array]  # rows, and other rows' values for them
    on_decoys: Evidence


class Panel:
    """Judges some columns of a table, each from its inputs."""

    def __init__(
        self,
        rows: Rows,
        observed: Array,
        taught: Array,
        inputs: dict[int, list[int]],
        known_rates: Array,
        course: Course,
        seed: int,
        workers: Workers,
    ) -> None:
        """Fit the models to the `taught` values, and measure the errors among the `observed`."""
        self.each, self.inputs, width = workers.each, inputs, observed.shape[1]

        def train(at: int) -> _Trained | None:
            known = ~np.isnan(values := observed[:, at])
            if known.sum() < FEWEST_VALUES // 2 or np.ptp(values[known]) == 0:
                return None
            lesson = Lesson(rows, taught[:, at], inputs[at], course.folds, course.effort, seed)
            judge = (LevelJudge if rows.frame.levels[at] else NumberJudge)(at, lesson)
            real = judge.calibrate(rows.take(known), values[known])
            some = np.flatnonzero(known)[:_DECOYS]
            decoys = rows.take(some), generator().permutation(values[known])[:_DECOYS]
            return _Trained(judge, real, decoys, judge.evidence(*decoys))

        def settle(at: int) -> None:
            (judge, real, decoys, _), rates = trained[at], self.rates[at]
            judge.discount(_MARGIN * real.errors @ rates)
            self.sensitivity[at] = np.mean(judge.evidence(*decoys).odds(rates) > 0)
            self.reads[at, inputs[at]] = True

        results = zip(inputs, self.each(train, inputs, course.share), strict=True)
        trained = {at: result for at, result in results if result}
        self.judges = {at: each.judge for at, each in trained.items()}
        self.reads = np.zeros((width, width), bool)  # whether a column is judged by another
        self.sensitivity = np.zeros(width)  # the share of copies that would be flagged
        if trained:
            evidence = [(each.real, each.on_decoys) for each in trained.values()]
            numeric = np.array([not rows.frame.levels[at] for at in trained])
            rates = table_rates(evidence, known_rates[list(trained)], numeric)
            self.rates = dict(zip(trained, rates, strict=True))
            self.each(settle, trained)

    def odds(self, at: int, rows: Rows, values: Array) -> Array:
        """Return the log-odds that each value is wrong, if the rest of its row is right."""
        odds, known = np.full(len(values), NO_DOUBT), ~np.isnan(values)
        if known.any():
            rows = rows if known.all() else rows.take(known)
            odds[known] = self.judges[at].evidence(rows, values[known]).odds(self.rates[at])
        return odds.clip(NO_DOUBT, 200)

    def causes(self, at: int, rows: Rows, values: Array) -> Array:
        """Return the likeliest cause of each value, if it is wrong."""
        if rows.frame.levels[at]:
            return np.full(len(values), Cause.OTHER_LEVEL)
        errors = self.judges[at].evidence(rows, values).errors
        return np.asarray((errors * self.rates[at]).argmax(axis=1))

    def mended(self, rows: Rows, cells: Array) -> Rows:
        """Return the rows with some cells, given as a mask, replaced by what is expected there."""
        values = rows.frame.values.copy(order="F")

        def mend(at: int) -> None:
            if len(places := np.flatnonzero(cells[:, at])):
                values[places, at] = self.judges[at].expected(rows.take(places))

        self.each(mend, self.judges)
        return Rows(rows.frame.with_values(values), rows.ids)

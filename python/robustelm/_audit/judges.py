"""The evidence on each cell of one column, for numbers and for levels."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from robustelm._audit.agreement import Standing, fit_weights
from robustelm._audit.causes import WEIGHED, Cause
from robustelm._audit.company import Company
from robustelm._audit.difficulty import Difficulty
from robustelm._audit.predictors import CrossFit, Lesson, Rows, learn_amounts, learn_classes
from robustelm._audit.rates import Evidence, named_rates
from robustelm._audit.spread import Spread, on_grid
from robustelm._input.values import NUMBERS
from robustelm._support.randomness import generator
from robustelm._types import Array

_MOST_CLASSES, _DECOYS = 8, 1_000
_SLIPS = {10.0: 0.6, 100.0: 0.2, 1000.0: 0.2}  # each factor's share
_FEW_ZEROS = 0.02


class Calibration(NamedTuple):
    """The evidence on a column's own cells, and on copies made from them."""

    real: Evidence
    decoys: Evidence


class Judge(Protocol):
    """Weighs the cells of one column. It must be calibrated first."""

    def calibrate(self, rows: Rows, observed: Array) -> Calibration:
        """Learn how sound cells agree with their rows."""

    def evidence(self, rows: Rows, observed: Array) -> Evidence:
        """Weigh a value for each row."""

    def expected(self, rows: Rows) -> Array:
        """Return the value that the rest of each row suggests."""


def _only_copies(count: int) -> Array:
    errors = np.zeros((count, WEIGHED))
    errors[:, Cause.COPIED] = 1
    return errors


class NumberJudge(Judge):
    """For numbers, dates and durations."""

    def __init__(self, at: int, lesson: Lesson) -> None:
        self._inputs = lesson.inputs
        self._plain = lesson.rows.frame.kinds[at] == NUMBERS  # a date has no digits to slip
        self._predict = CrossFit(lesson, partial(learn_amounts, lesson))

    def expected(self, rows: Rows) -> Array:
        return self._predict(rows)

    def _standing(self, values: Array, centres: Array, strata: Array) -> Standing:
        return Standing(*self._spread.further(self._spread.scores(values), centres), strata)

    def _slip(self, observed: Array, centres: Array, strata: Array, factor: float) -> Array:
        """Return the likelihood of each value as a sound one times a factor."""
        spread, true = self._spread, observed / factor
        reach = np.maximum(np.abs(observed) / 50, spread.step / 2)
        if spread.step and factor > 1:  # a zero too many leaves a value that ends in 0
            true_reach = np.maximum(reach / factor, spread.step / 2)
            rounded = 0.9 * on_grid(true, spread.step) + 0.1 / factor
            share = rounded * spread.near(true, true_reach) * reach / true_reach
        else:
            share = spread.near(true, reach / abs(factor))
        sound = self._standing(true, centres, strata).density(self._weights)
        return np.asarray(sound * share / spread.near(observed, reach))

    def _evidence(self, observed: Array, centres: Array, strata: Array) -> Evidence:
        spread, errors = self._spread, _only_copies(len(observed))
        scores = spread.scores(observed)
        standing = Standing(*spread.further(scores, centres), strata)
        depth = np.abs(scores)  # an error of no kind has far longer tails than the column
        errors[:, Cause.UNEXPLAINED] = np.exp(depth) / 10 / (1 + depth / 5) ** 2
        evidence = Evidence(standing.density(self._weights), errors)
        if not self._plain:
            return evidence
        zero = observed == 0
        if self._zero_apart:
            errors[zero, Cause.PLACEHOLDER] = 1 / spread.near(
                np.zeros(1), spread.step / 2 or 1e-300
            )
        missed = np.flatnonzero(~zero & (standing.worse + standing.tied < 0.8))
        slips = [(Cause.SIGN, -1.0, 1.0)]
        for factor, share in _SLIPS.items():
            slips += [(Cause.TOO_LARGE, factor, share), (Cause.TOO_SMALL, 1 / factor, share)]
        miss = np.abs(scores - centres)[missed]
        for cause, factor, share in slips:
            at = missed[np.abs(spread.scores(observed[missed] / factor) - centres[missed]) < miss]
            if len(at):
                errors[at, cause] += share * self._slip(
                    observed[at], centres[at], strata[at], factor
                )
        return evidence

    def evidence(self, rows: Rows, observed: Array) -> Evidence:
        centres = self._spread.scores(self._predict(rows))
        return self._evidence(observed, centres, self._difficulty(rows, centres))

    def calibrate(self, rows: Rows, observed: Array) -> Calibration:
        expected = self._predict(rows)
        self._spread = spread = Spread(observed, expected)
        centres = spread.scores(expected)
        least, usual = np.quantile(np.abs(observed[observed != 0]), [0.02, 0.5])
        rare = np.mean(observed == 0) < _FEW_ZEROS
        self._zero_apart = rare and least > max(usual / 10, 4 * spread.step)
        worse, tied = spread.further(spread.scores(observed), centres)
        agreement = -np.log(1.02 - worse - tied / 2)
        self._difficulty = Difficulty(rows, self._inputs, centres, agreement)
        strata = self._difficulty(rows, centres)
        densities = Standing(worse, tied, strata).densities()
        self._weights = fit_weights(densities, strata, 0.0, steps=10)
        first = self._evidence(observed, centres, strata)
        self._weights = fit_weights(densities, strata, first.errors @ named_rates(first))
        some, decoys = slice(_DECOYS), generator().permutation(observed)
        return Calibration(
            self._evidence(observed, centres, strata),
            self._evidence(decoys[some], centres[some], strata[some]),
        )


class LevelJudge(Judge):
    """For text and categories."""

    def __init__(self, at: int, lesson: Lesson) -> None:
        size = len(lesson.rows.frame.levels[at])
        counts = np.bincount(lesson.targets[~np.isnan(lesson.targets)].astype(int), minlength=size)
        self._shares = (counts + 0.5) / (counts + 0.5).sum()
        self._model: Company | CrossFit = (
            Company(lesson, size)
            if size > _MOST_CLASSES and lesson.inputs
            else CrossFit(lesson, partial(learn_classes, lesson, size))
        )

    def expected(self, rows: Rows) -> Array:
        model = self._model
        return model.expected(rows) if isinstance(model, Company) else model(rows).argmax(axis=1)

    def _suits(self, rows: Rows, observed: Array) -> Array:
        levels = observed.astype(np.int64)
        if isinstance(self._model, Company):
            return self._model.suits(rows, levels)
        return np.asarray(self._model(rows)[np.arange(len(levels)), levels] / self._shares[levels])

    def _standing(self, suits: Array) -> Standing:
        first, last = (np.searchsorted(self._decoys, suits, side) for side in ("left", "right"))
        count = len(self._decoys) + 1
        return Standing(first / count, (last - first + 1) / count, np.zeros(len(suits), int))

    def _evidence(self, suits: Array) -> Evidence:
        return Evidence(self._standing(suits).density(self._weights), _only_copies(len(suits)))

    def evidence(self, rows: Rows, observed: Array) -> Evidence:
        return self._evidence(self._suits(rows, observed))

    def calibrate(self, rows: Rows, observed: Array) -> Calibration:
        suits, decoys = (
            self._suits(rows, each) for each in (observed, generator(1).permutation(observed))
        )
        self._decoys = np.sort(decoys)
        standing = self._standing(suits)
        self._weights = fit_weights(standing.densities(), standing.stratum, 0.0)
        return Calibration(self._evidence(suits), self._evidence(decoys[:_DECOYS]))

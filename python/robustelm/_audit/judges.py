"""The evidence on each cell of one column, for numbers and for levels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial

import numpy as np

from robustelm import _native
from robustelm._audit.causes import WEIGHED, Cause
from robustelm._audit.company import Company
from robustelm._audit.difficulty import Difficulty
from robustelm._audit.predictors import CrossFit, Lesson, Rows, learn_amounts, learn_classes
from robustelm._audit.rates import Evidence, named_rates
from robustelm._audit.spread import Spread
from robustelm._input.values import NUMBERS
from robustelm._support.randomness import generator
from robustelm._types import Array

_MOST_CLASSES = 8
_STEPS = 40
_SUITED = 0.8  # a level that is this likely in its row, over its share, raises no doubt
_FEW_ZEROS = 0.02


class Judge(ABC):
    """Weighs the cells of one column. It must be calibrated first."""

    _standings: Array  # of the column's own cells, as cpp/audit/agreement.hpp describes
    _strata: Array

    @abstractmethod
    def expected(self, rows: Rows) -> Array:
        """Return the value that the rest of each row suggests."""

    @abstractmethod
    def evidence(self, rows: Rows, observed: Array) -> Evidence:
        """Weigh a value for each row."""

    @abstractmethod
    def calibrate(self, rows: Rows, observed: Array) -> Evidence:
        """Learn how cells agree with their rows, as if none were a copy, and weigh them."""

    def discount(self, as_errors: Array, steps: int = _STEPS) -> None:
        """Learn that anew, given each cell's likelihood as an error times the rate of that."""
        cells = np.column_stack([self._standings, as_errors, self._strata])
        self._weights = _native.core.fit_cell_agreement(cells, int(self._strata.max()) + 1, steps)


class NumberJudge(Judge):
    """For numbers, dates and durations."""

    def __init__(self, at: int, lesson: Lesson) -> None:
        self._inputs = lesson.inputs
        self._plain = lesson.rows.frame.kinds[at] == NUMBERS  # a date has no digits to slip
        self._predict = CrossFit(lesson, partial(learn_amounts, lesson))

    def expected(self, rows: Rows) -> Array:
        return self._predict(rows)

    def _evidence(self, observed: Array, expected: Array, strata: Array) -> Evidence:
        cells = np.column_stack([observed, expected, strata])
        slips = self._plain, self._zero_apart
        weighed = _native.core.weigh_cells(self._spread, self._weights, cells, *slips)
        return Evidence(weighed[:, 0], weighed[:, 1], weighed[:, 2:])

    def evidence(self, rows: Rows, observed: Array) -> Evidence:
        expected = self._predict(rows)
        return self._evidence(observed, expected, self._difficulty(rows, expected))

    def calibrate(self, rows: Rows, observed: Array) -> Evidence:
        expected = self._predict(rows)
        self._spread = spread = Spread.of(observed, expected)
        least, usual = np.quantile(np.abs(observed[observed != 0]), [0.02, 0.5])
        rare = self._plain and np.mean(observed == 0) < _FEW_ZEROS
        self._zero_apart = bool(rare and least > max(usual / 10, 4 * spread.step))
        self._standings = _native.core.cell_standings(spread, np.column_stack([observed, expected]))
        agreement = -np.log(1.02 - np.minimum(self._standings @ [1, 0.5], 1))
        self._difficulty = Difficulty(rows, self._inputs, expected, agreement)
        self._strata = self._difficulty(rows, expected)
        self.discount(np.zeros(len(observed)), _STEPS // 4)
        first = self._evidence(observed, expected, self._strata)
        self.discount(first.errors @ named_rates(first))
        return self._evidence(observed, expected, self._strata)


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
        if isinstance(model, Company):
            return model.expected(rows)
        return np.asarray(model(rows).argmax(axis=1))

    def _suits(self, rows: Rows, observed: Array) -> Array:
        """Return how well each level suits its row. All that are likelier sound than copied tie."""
        levels = observed.astype(np.int64)
        if isinstance(self._model, Company):
            return np.asarray(np.minimum(self._model.suits(rows, levels), 0.5))
        chances = self._model(rows)[np.arange(len(levels)), levels]
        return np.asarray(np.minimum(chances / self._shares[levels], _SUITED))

    def _among_decoys(self, suits: Array) -> Array:
        """Return the shares of the decoys that suit their rows worse, and just as well."""
        first, last = (np.searchsorted(self._decoys, suits, side) for side in ("left", "right"))
        return np.asarray(np.column_stack([first, last - first + 1]) / (len(self._decoys) + 1))

    def _evidence(self, standings: Array) -> Evidence:
        cells = np.column_stack([standings, np.zeros(len(standings))])
        errors = np.tile(np.eye(WEIGHED)[Cause.COPIED], (len(cells), 1))
        sound = _native.core.cell_agreement(self._weights, cells)[:, 0]
        return Evidence(standings @ [1, 0.5], sound, errors)

    def evidence(self, rows: Rows, observed: Array) -> Evidence:
        return self._evidence(self._among_decoys(self._suits(rows, observed)))

    def calibrate(self, rows: Rows, observed: Array) -> Evidence:
        self._decoys = np.sort(self._suits(rows, generator(1).permutation(observed)))
        self._standings = self._among_decoys(self._suits(rows, observed))
        self._strata = np.zeros(len(observed))
        self.discount(np.zeros(len(observed)))
        return self._evidence(self._standings)

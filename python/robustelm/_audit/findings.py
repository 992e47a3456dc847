"""What an audit found, cell by cell."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from robustelm._audit.causes import ALL_WORDS
from robustelm._audit.patterns import Pattern
from robustelm._audit.sources import ColumnFault
from robustelm._types import Array

BY_RULE = 0.99  # the probability of a cell that a pattern convicts
BLIND = 0.1  # below this sensitivity, a column without flags may well have wrong cells


@dataclass(eq=False)
class Findings:
    """The first four arrays are rows by columns."""

    probability: Array
    odds: Array  # the log-odds of each cell by itself, which order the surest
    expected: Array  # NaN but for the cells that are listed
    cause: Array  # a position in ALL_WORDS, or -1
    objections: dict[int, str]  # for each chosen column: why it wasn't judged, or ""
    inputs: dict[int, list[int]]
    sensitivity: Array  # (columns,)
    patterns: list[Pattern] = field(default_factory=list)
    faults: list[ColumnFault] = field(default_factory=list)

    @property
    def flagged(self) -> Array:
        """Whether each cell is more likely wrong than sound."""
        return self.probability > 0.5

    def convict(self, cells: tuple[Array | int, ...], cause: Array | int) -> None:
        """Flag some cells on the strength of a pattern."""
        self.probability[cells] = np.maximum(self.probability[cells], BY_RULE)
        self.odds[cells], self.cause[cells] = np.maximum(self.odds[cells], 0), cause

    def rearrange(self, rows: Array) -> None:
        """Make these the findings of the given rows, which may repeat."""
        self.probability, self.odds = self.probability[rows], self.odds[rows]
        self.expected, self.cause = self.expected[rows], self.cause[rows]

    def ranked(self, cells: Array) -> tuple[Array, Array]:
        """Return the rows and columns of the cells in a mask, most doubtful first."""
        rows, columns = np.nonzero(cells)
        sureness = np.minimum(self.probability[rows, columns], BY_RULE)
        order = np.lexsort((-self.odds[rows, columns], -sureness))
        return rows[order], columns[order]

    def tally(self, at: int) -> list[tuple[str, int]]:
        """Return the causes of a column's flagged cells and their counts, commonest first."""
        counts = np.bincount(self.cause[self.probability[:, at] > 0.5, at], minlength=1)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return [(ALL_WORDS[cause], int(counts[cause])) for cause in order]

"""The columns of the encoded matrix, each a simple function of one of the caller's columns."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.arrays import for_core_dense, is_sparse
from robustelm._support.state import Reader
from robustelm._types import Array, Table


class Step(IntEnum):
    """What a term makes of a raw value x, given its parameter p. As in cpp/encoding/terms.hpp."""

    VALUE = 0  # x
    CONSTANT = 1  # p
    LOOKUP = 2  # table[p + x]; a column's levels are followed by the entry for an unseen one
    SINE = 3  # sin(2 pi x / p), to six digits
    COSINE = 4  # cos(2 pi x / p), likewise
    WEEKDAY = 5  # 1 on day p of the week, counted from Monday
    MONTH_DAY = 6  # 1 on day p of the month, where -1 is its last; the day itself if p is 0
    TREND = 7  # x, brought back among the training dates by the Horizon at table[p]
    SEASON_SINE = 8  # the year's sine of that
    SEASON_COSINE = 9  # and its cosine
    WORDS = 10  # a score of the column's Lexicon, which takes the place of the core's 0


WITH_HORIZON = (Step.TREND, Step.SEASON_SINE, Step.SEASON_COSINE)
HORIZON_SIZE = 8


class Term(NamedTuple):
    """One encoded column."""

    source: int
    step: Step
    fill: float  # the result for a missing value
    parameter: float = 0.0
    entries: Array | None = None  # of a lookup or a horizon
    left_out: Array = np.empty(0)  # the training rows' values, if it is learned from their targets


class Terms(NamedTuple):
    """All of the terms, as the arrays that the core reads."""

    sources: Array
    steps: Array
    parameters: Array
    fills: Array
    table: Array

    @classmethod
    def of(cls, terms: Sequence[Term]) -> Terms:
        """Gather terms, and give their entries places in one table."""
        sources, steps, fills, parameters, entries, _ = zip(*terms, strict=True)
        tables = [np.empty(0) if table is None else table for table in entries]
        starts = np.cumsum([0, *map(len, tables[:-1])])
        kinds = np.array(steps, np.uint8)
        return cls(
            np.array(sources, np.int64),
            kinds,
            np.where([each is not None for each in entries], starts, np.array(parameters, float)),
            np.array(fills, float),
            np.concatenate(tables),
        )

    @classmethod
    def from_state(cls, reader: Reader, columns: int, levels: dict[int, int]) -> Terms:
        """Read the terms of so many columns, of which some have so many levels."""
        sources = reader.array("sources", None, dtype=np.int64)
        reader.require(sources.size and sources.min() >= 0 and sources.max() < columns, "sources")
        steps = reader.array("steps", len(sources), dtype=np.uint8)
        parameters = reader.array("parameters", len(sources), dtype=float)
        fills = reader.array("fills", len(sources), dtype=float)
        table = reader.array("table", None, dtype=float)
        lookups = steps == Step.LOOKUP
        reader.require(steps.max() <= max(Step), "steps")
        by_level = np.isin(sources, list(levels)) & (steps != Step.WORDS)
        reader.require((lookups == by_level).all(), "steps")
        starts = parameters[lookups]
        ends = starts + np.array([levels[source] for source in sources[lookups]])
        reader.require(((starts % 1 == 0) & (starts >= 0) & (ends < len(table))).all(), "table")
        starts = parameters[np.isin(steps, WITH_HORIZON)]
        fits = (starts % 1 == 0) & (starts >= 0) & (starts + HORIZON_SIZE <= len(table))
        reader.require(fits.all(), "table")
        periods = parameters[(steps == Step.SINE) | (steps == Step.COSINE)]
        reader.require((periods >= 1).all(), "parameters")
        return cls(sources, steps, parameters, fills, table)

    def end_in_codes(self, counts: list[int], levels: dict[int, int]) -> bool:
        """Return whether the last terms give only codes below these counts, or -1."""
        first = len(self.sources) - len(counts)
        if first < 1 or (self.steps[first:] != Step.LOOKUP).any():
            return False
        for term, count in enumerate(counts, first):
            start, size = int(self.parameters[term]), levels[self.sources[term]] + 1
            codes = np.append(self.table[start : start + size], self.fills[term])
            if not (0 < count <= size and np.isin(codes, np.arange(-1, count)).all()):
                return False
        return True

    def of_column(self, at: int, step: Step) -> Array:
        """Return the positions of a column's terms of one step."""
        return np.flatnonzero((self.sources == at) & (self.steps == step))

    def horizon_of(self, term: int) -> Array:
        """Return the fields of a term's `Horizon`."""
        return self.table[int(self.parameters[term]) :][:HORIZON_SIZE]

    def for_levels(self, positions: dict[int, Array]) -> Terms:
        """Return the terms for rows whose levels lie at these positions among the fitted ones."""
        parameters, tables, start = self.parameters.copy(), [np.empty(0)], 0
        for term, step in enumerate(self.steps.tolist()):
            if step == Step.LOOKUP:
                tables.append(self.table[int(parameters[term]) + positions[self.sources[term]]])
            elif step in WITH_HORIZON:
                tables.append(self.horizon_of(term))
            else:
                continue
            parameters[term], start = start, start + len(tables[-1])
        return self._replace(parameters=parameters, table=np.concatenate(tables))

    def apply(self, numbers: Table, threads: int) -> Table:
        """Return the encoded rows. Sparse ones stay sparse."""
        if not is_sparse(numbers):
            return _native.core.encode(for_core_dense(numbers), *self, threads)
        # Sparse columns are numbers, and all of their terms are 0 at 0.
        encoded = numbers[:, self.sources].astype(float)
        terms, values = encoded.indices, encoded.data
        kept = np.where(self.steps[terms] == Step.VALUE, values, 0)
        encoded.data = np.where(np.isnan(values), self.fills[terms], kept)
        encoded.eliminate_zeros()
        return encoded

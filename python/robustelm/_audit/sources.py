"""Groups and spells in which a column is wrong as a whole."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from robustelm._audit.predictors import Rows
from robustelm._audit.sheet import FEWEST_VALUES, Sheet
from robustelm._audit.workers import Workers
from robustelm._fitting.faults import Findings as Search
from robustelm._input.data import Data
from robustelm._input.frame import as_frame
from robustelm._input.structure import Structure
from robustelm._input.values import NUMBERS
from robustelm._model.faults import Fault
from robustelm._settings.options import Options
from robustelm._support.public import public
from robustelm._types import Array

_SELF_EVIDENT = ("stuck", "a placeholder")  # no other column can make these appear


@public
@dataclass(frozen=True, eq=False)
class ColumnFault(Fault):
    """A `Fault` in one column of an audited table: an item of `Audit.faults`.

    Attributes
    ----------
    column
        The column's name.
    group, start, end, rows, cause, size, probability
        As in `Fault`.
    """

    column: Any


class Sources(NamedTuple):
    """What groups and time say of each column of numbers. Rows are the sheet's."""

    faults: list[tuple[int, Fault]]  # with their columns
    disputes: list[tuple[int, int, Fault]]  # of two columns, where either may be the wrong one
    seconded: dict[int, Array]  # what each cell's sound neighbours in time or group say, or NaN
    spikes: dict[int, Array]  # the probability that a cell is a spike in a smooth series


def undone(fault: Fault, values: Array) -> Array:
    """Return a fault's values as they were before it, or NaN if that can't be known."""
    if fault.cause == "scaled":
        return values / fault.size
    return values - (fault.size if fault.cause == "offset" else np.nan)


def _overlap(fault: Fault, other: Fault) -> bool:
    shared = np.intersect1d(fault.rows, other.rows, assume_unique=True)
    return 2 * len(shared) > len(fault.rows)


class _Searcher(NamedTuple):
    sheet: Sheet
    rows: Rows  # the inputs, with their own placeholders set aside
    structure: Structure
    seed: int

    def search(self, at: int, inputs: list[int]) -> tuple[list[Fault], Array, Array]:
        values = self.sheet.frame.values[:, at]
        known = np.flatnonzero(np.isfinite(values))
        seconded, spikes = np.full(len(values), np.nan), np.zeros(len(values))
        structure = replace(self.structure.take(known), named=(None, None))
        blocks = structure.groups if structure.times is None else structure.times
        if len(known) < FEWEST_VALUES or len(np.unique(np.asarray(blocks))) < 3:
            return [], seconded, spikes
        X = self.rows.inputs(inputs, known) if inputs else as_frame(np.zeros((len(known), 1)))
        options = Options.of(None, random_state=self.seed, n_threads=1, missing="allow")
        data = Data.of(X, values[known], None)._replace(structure=structure)
        found = Search.of(data, structure, options)
        seconded[known], spikes[known] = found.seconded[:, 0], found.lone
        return [replace(each, rows=known[each.rows]) for each in found.faults], seconded, spikes


def find_sources(
    sheet: Sheet, rows: Rows, inputs: dict[int, list[int]], seed: int, workers: Workers
) -> Sources:
    """Search each column of numbers for faults, if the sheet has groups or times.

    A fault in one column also shows in those that are predicted from it. So where two columns
    have one in the same rows, each is searched again without the other.
    """
    if (structure := sheet.structure) is None:
        return Sources([], [], {}, {})
    inputs = {
        at: [other for other in own if other not in structure.named]
        for at, own in inputs.items()
        if sheet.frame.kinds[at] == NUMBERS and at not in structure.named
    }
    searcher = _Searcher(sheet, rows, structure, seed)
    first = dict(
        zip(inputs, workers.each(lambda at: searcher.search(at, inputs[at]), inputs), strict=True)
    )

    def rivals(at: int, fault: Fault) -> list[int]:
        others = [] if fault.cause in _SELF_EVIDENT else [o for o in inputs[at] if o in first]
        return [o for o in others if any(_overlap(fault, each) for each in first[o][0])]

    def confirmed(at: int) -> list[Fault]:
        contested = {fault: rivals(at, fault) for fault in first[at][0]}
        if not (dropped := {other for others in contested.values() for other in others}):
            return first[at][0]
        again = searcher.search(at, [other for other in inputs[at] if other not in dropped])[0]
        return [
            fault
            for fault, others in contested.items()
            if not others or any(_overlap(fault, each) for each in again)
        ]

    kept = dict(zip(inputs, workers.each(confirmed, inputs), strict=True))
    faults = [(at, fault) for at, own in kept.items() for fault in own]
    disputes: list[tuple[int, int, Fault]] = []
    for at, (own, _, _) in first.items():
        for fault in own:
            known = [each for _, each in faults] + [each for _, _, each in disputes]
            if not any(_overlap(fault, each) for each in known):
                disputes.append((at, rivals(at, fault)[0], fault))
    seconded = {at: each[1] for at, each in first.items()}
    spikes = {at: each[2] for at, each in first.items()}
    return Sources(faults, disputes, seconded, spikes)

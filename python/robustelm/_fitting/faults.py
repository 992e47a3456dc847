"""Finds the groups and spells that are wrong as a whole, and fits around them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from robustelm import _native
from robustelm._fitting.rough import Ordered, RoughInputs, rough_expectations, rough_options
from robustelm._input.data import Data
from robustelm._input.structure import Structure
from robustelm._model.conclusion import Conclusion, OutOfFold, Pending, Tally
from robustelm._model.faults import FAULT_CAUSES, Fault
from robustelm._model.model import Model
from robustelm._model.verdicts import ALL_CAUSES, UNEXPLAINED, Verdicts
from robustelm._settings.methods import Auto
from robustelm._settings.options import Options
from robustelm._types import Array

if TYPE_CHECKING:
    from robustelm._core._faults import Found
    from robustelm._model.classifier import Classifier

# The verified rows that clear a fault. Some rows of the other kinds are right by chance.
_ENOUGH_VERIFIED = {"a placeholder": 1, "offset": 1, "scaled": 1}
_ENOUGH_BY_CHANCE = 5


def _searched(data: Data, options: Options) -> Structure | None:
    """Return the rows' structure, if faults are to be looked for."""
    method, structure = options.method, data.structure
    if structure is None or not structure.is_blocked or not isinstance(method, Auto):
        return None
    return None if method._given().get("errors") == 0 else structure


def _as_fault(found: Found, rows: Array, structure: Structure) -> Fault | None:
    """Name a fault of these rows, which are in the order of time, unless verified ones clear it."""
    _, _, kind, size, probability, _ = found
    cause = FAULT_CAUSES[kind]
    if structure.verified is not None:
        verified = structure.verified[rows]
        if verified.sum() >= _ENOUGH_VERIFIED.get(cause, _ENOUGH_BY_CHANCE):
            return None
        rows = rows[~verified]
    if not len(rows):
        return None
    span = structure.time_at(rows[0]), structure.time_at(rows[-1])
    positions = np.sort(rows).astype(np.int64)
    return Fault(structure.group_at(rows[0]), *span, positions, cause, size, probability)


def _without(data: Data, faults: Sequence[Fault]) -> Data:
    if not faults:
        return data
    weights = data.weights_or_ones.copy()
    weights[np.concatenate([fault.rows for fault in faults])] = 0
    return data._replace(weights=weights)


class Findings(NamedTuple):
    """What groups and time say of the targets, beyond what each row says by itself."""

    faults: tuple[Fault, ...]
    y: Array  # (rows, outputs)
    seconded: Array  # like y: what the row's sound neighbours, or its sound group, say; or NaN
    lone: Array  # (rows,): the probability that the row is a spike in a smooth series

    @classmethod
    def of(cls, data: Data, structure: Structure, options: Options) -> Findings:
        """Search the rows of positive weight."""
        ordered = Ordered.of(structure, data.require_legal(options.missing).present)
        expected = rough_expectations(data, structure, ordered, options)
        faults: list[Fault] = []
        seconded, lone = np.full(data.y.shape, np.nan), np.zeros(data.rows)
        taken = np.zeros(data.rows, bool)
        for output, y in enumerate(data.y.T):
            found, owners, seconded[ordered.rows, output], spikes = _native.core.find_faults(
                y[ordered.rows], expected[:, output], ordered.times, ordered.starts, options.threads
            )
            lone[ordered.rows] = np.maximum(lone[ordered.rows], spikes)
            for number, each in enumerate(found):
                span = slice(*each[:2])
                rows = ordered.rows[span][owners[span] == number]
                if fault := _as_fault(each, rows[~taken[rows]], structure):
                    faults.append(fault)
                    taken[fault.rows] = True
        if structure.verified is not None:
            lone[structure.verified] = 0
        return cls(tuple(faults), data.y.copy(), seconded, lone)

    def overrule(self, judged: Verdicts) -> Verdicts:
        """Return the verdicts of all rows, once their neighbours and groups have been heard."""
        at = np.arange(len(self.y)), judged.misses(self.y).argmax(axis=1)
        y = self.y[at]
        with np.errstate(all="ignore"):
            left = np.abs(y - self.seconded[at]) / np.abs(y - judged.expected[at])
        # A miss that the neighbours share is something that happened, such as a storm.
        probability = np.where(left < 0.5, judged.probability * left, judged.probability)
        cause = np.where(
            self.lone > 0.5, np.where(judged.flagged, judged.cause, UNEXPLAINED), judged.cause
        )
        probability = np.maximum(probability, self.lone)
        for fault in self.faults:
            probability[fault.rows] = fault.probability
            cause[fault.rows] = ALL_CAUSES.index(fault.cause)
        return judged._replace(probability=probability, cause=cause)


class _Overruled(NamedTuple):
    """A fit's own pending, with the findings on top."""

    pending: Pending
    findings: Findings
    fitted: Array  # (rows, outputs)
    present: Array
    threads: int

    def conclude(self) -> Conclusion:
        errors, outliers, tally = self.pending.conclude()
        assert outliers is not None
        causes = np.full(len(outliers), UNEXPLAINED)
        judged = Verdicts(
            self.fitted.copy(), self.fitted - 1, self.fitted + 1, 1.0 * outliers, causes
        )
        if isinstance(self.pending, OutOfFold):
            seen = slice(None) if self.pending.present is None else self.pending.present
            for whole, part in zip(judged, self.pending.verdicts(0.5, self.threads), strict=True):
                whole[seen] = part
        judged = self.findings.overrule(judged)
        flagged = judged.flagged & self.present
        totals = Tally.of(int(self.present.sum()), judged.cause[flagged], tally and tally.error)
        return Conclusion(errors, flagged, totals)


def fit_around_faults(data: Data, options: Options, fit: Callable[[Data], Model]) -> Model:
    """Return `fit` of the rows outside the faults, with the faults in its solution."""
    if (structure := _searched(data, options)) is None:
        return fit(data)
    findings = Findings.of(data, structure, options)
    model = fit(_without(data, findings.faults))
    solution = model.solution
    assert solution.residuals is not None
    fitted = data.y - solution.residuals.reshape(data.y.shape)
    pending = _Overruled(solution._pending, findings, fitted, data.present, options.threads)
    return replace(model, solution=replace(solution, _pending=pending, faults=findings.faults))


def judge_around_faults(
    data: Data, options: Options, judge: Callable[[Data], Verdicts]
) -> Verdicts:
    """Return the verdicts of all rows by a fit around the faults."""
    if (structure := _searched(data, options)) is None:
        return judge(data)
    findings = Findings.of(data, structure, options)
    return findings.overrule(judge(_without(data, findings.faults)))


def careless_groups(
    data: Data, options: Options, classify: Callable[[Data, Options], Classifier]
) -> tuple[Data, tuple[Fault, ...]]:
    """Return rows whose target is a class's number without their careless groups, and those."""
    structure = _searched(data, options)
    if structure is None or structure.groups is None:
        return data, ()
    ordered = Ordered.of(structure, data.require_legal(options.missing).present)
    inputs = RoughInputs.of(data, structure, ordered)
    sample = inputs.sample(ordered.rows, options.seed)
    if np.ptp(sample.y) == 0:
        return data, ()
    rough = classify(sample, rough_options(options))
    probabilities = inputs.through(rough.predict_proba, ordered.rows, options)
    found = _native.core.careless_groups(data.y[ordered.rows, 0], probabilities, ordered.starts)
    named = (_as_fault(each, ordered.rows[slice(*each[:2])], structure) for each in found)
    faults = tuple(filter(None, named))
    rest = _without(data, faults)
    return (rest, faults) if np.ptp(rest.y[rest.present]) else (data, ())

"""The terms of a column of numbers, durations or dates."""

from __future__ import annotations

import numpy as np

from robustelm._input.arrays import is_sparse
from robustelm._input.terms import Step, Term, Terms
from robustelm._input.training import Training
from robustelm._input.treatment import DATE, LEFT_OUT, NUMBER, Outcome, Treatment
from robustelm._input.values import DATES, NUMBERS, ZONED_DATES
from robustelm._types import Array, Table

_DAY = 86_400.0
_YEAR = 365.2425 * _DAY
_FEWEST_FOR_A_MEDIAN = 64


def columns_of(numbers: Table) -> Table:
    """Return a matrix in the form from which `column_at` reads."""
    return numbers.tocsc() if is_sparse(numbers) else numbers


def column_at(columns: Table, at: int) -> Array | None:
    """Return one column; or None if it is sparse, complete and mostly 0, so its median is 0."""
    if not is_sparse(columns):
        return np.asarray(columns[:, at])
    stored = columns.data[columns.indptr[at] : columns.indptr[at + 1]]
    if 2 * len(stored) < columns.shape[0] and not np.isnan(stored).any():
        return None
    return np.asarray(columns[:, [at]].toarray()[:, 0])


def _median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, totals[-1] * (0.5 - 1e-9))]])


def _calendar(at: int, seconds: Array, threads: int) -> dict[str, list[Term]]:
    """Return the cycles that the dates vary in and go round, since the trend holds the rest."""
    span = np.ptp(seconds)
    cycles = {}
    if span > 0.9 * _YEAR and np.ptp(np.cos(2 * np.pi * seconds / _YEAR)) > 0.1:
        cycles["season"] = [Term(at, step, 0, _YEAR) for step in (Step.SINE, Step.COSINE)]
    days = [Term(at, Step.WEEKDAY, 0, day) for day in range(7)]
    shares = Terms.of([day._replace(source=0) for day in days]).apply(seconds[:, None], threads)
    shares = shares.mean(axis=0)
    # Weekdays say nothing where dates lie months apart, and each falls on one by chance.
    steps = np.diff(np.unique(seconds // _DAY))
    if span > 7 * _DAY and np.count_nonzero(shares) > 1 and steps.min() < 7:
        cycles["weekday"] = [day._replace(fill=s) for day, s in zip(days, shares, strict=True) if s]
    if span > _DAY and np.ptp(seconds % _DAY) > 0:
        cycles["hour"] = [Term(at, step, 0, _DAY) for step in (Step.SINE, Step.COSINE)]
    return cycles


def quantity_terms(at: int, kind: str, values: Array | None, training: Training) -> Outcome:
    """Return the terms of a column without levels. A gap becomes the median, and an indicator."""
    if values is None:
        return Outcome(None, [Term(at, Step.VALUE, 0.0)])
    gaps, rows = np.isnan(values), training.sample
    has_gaps = bool(gaps.any() and gaps[training.rows].any())
    rows = rows[~gaps[rows]]
    if len(rows) < _FEWEST_FOR_A_MEDIAN:
        rows = training.drawn(training.rows[~gaps[training.rows]])
    if not rows.size:
        return Outcome(Treatment(kind, LEFT_OUT, "every value is missing"), [])

    terms = [Term(at, Step.VALUE, _median(values[rows], training.weights[rows]))]
    parts, role = [], NUMBER
    if kind in (DATES, ZONED_DATES):
        cycles = _calendar(at, values[rows], training.threads)
        parts, role = ["trend", *cycles], DATE
        terms += [term for cycle in cycles.values() for term in cycle]
    if has_gaps:
        terms.append(Term(at, Step.CONSTANT, 1.0))
        parts.append("an indicator of gaps")
    plain = kind == NUMBERS and not has_gaps
    return Outcome(None if plain else Treatment(kind, role, ", ".join(parts)), terms)

"""The terms of a column of numbers, durations or dates."""

from __future__ import annotations

import numpy as np

from robustelm._input.arrays import is_sparse
from robustelm._input.dates import date_terms
from robustelm._input.terms import Step, Term
from robustelm._input.training import Training
from robustelm._input.treatment import DATE, LEFT_OUT, NUMBER, Outcome, Treatment
from robustelm._input.values import DATES, NUMBERS, ZONED_DATES
from robustelm._types import Array, Table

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
    parts, is_date = [], kind in (DATES, ZONED_DATES)
    if is_date or at == training.named[1]:
        named = date_terms(terms[0], values.astype(float), values[rows], training, is_date)
        parts, terms = list(named), [term for each in named.values() for term in each]
    if has_gaps:
        terms.append(Term(at, Step.CONSTANT, 1.0))
        parts.append("an indicator of gaps")
    plain = kind == NUMBERS and not parts
    return Outcome(
        None if plain else Treatment(kind, DATE if is_date else NUMBER, ", ".join(parts)), terms
    )

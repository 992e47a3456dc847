"""Learning the encoding from the training rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.arrays import column_label, for_core, is_sparse
from robustelm._input.categories import IDENTIFIERS, category_terms
from robustelm._input.data import Data
from robustelm._input.encoded import Encoded
from robustelm._input.encoding import Encoding
from robustelm._input.frame import Frame
from robustelm._input.quantities import column_at, columns_of, quantity_terms
from robustelm._input.reading import has_gaps, numbers_of, require_values
from robustelm._input.row_numbers import warn_of_row_numbers
from robustelm._input.terms import Step, Term, Terms
from robustelm._input.training import Training
from robustelm._input.treatment import Outcome
from robustelm._input.values import NUMBERS
from robustelm._input.words import with_words
from robustelm._support.text import excerpt
from robustelm._types import FLOAT32, Array, Missing, Table
from robustelm._warnings import InputWarning, warn


def _row_keys(Z: Table, y: Array, threads: int) -> Array:
    keys = _native.core.fingerprints(for_core(Z), 0, threads)
    return np.asarray(keys + _native.core.fingerprints(y, 2 * Z.shape[1], threads))


@dataclass(frozen=True, eq=False)
class Replay:
    """Encodes the later chunks of a fit. A row that taught the encoding stays out of fold."""

    encoding: Encoding
    columns: Array  # of Z: those that were learned from the target
    keys: Array  # of the rows that taught it, ascending
    values: Array  # (keys, columns)

    def __call__(self, data: Data, threads: int) -> Encoded:
        """Return raw rows, checked and encoded."""
        Z = self.encoding.apply_rows(data.X, data.names, threads, quiet=True)
        if self.columns.size:
            keys = _row_keys(Z, data.y, threads)
            found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
            rows = np.flatnonzero(self.keys[found] == keys)
            Z[np.ix_(rows, self.columns)] = self.values[found[rows]]
        return Encoded.of(data, Z)


class Learned(NamedTuple):
    """An encoding, and the rows that it was learned from."""

    encoding: Encoding
    rows: Encoded  # out of fold
    folds: Array | None  # if the targets taught the encoding, or there are codes; a fit uses these
    from_target: tuple[int, ...] = ()  # the columns of Z that come from the target
    separate: bool | None = None  # with the folds: whether equal rows are separate observations

    def replay(self, raw: Data) -> Replay:
        """Return what encodes these `raw` rows as they are here, and any others as new ones."""
        columns = np.array(self.from_target, np.intp)
        if not self.from_target:
            return Replay(self.encoding, columns, np.empty(0), np.empty(0))
        keys = _row_keys(self.encoding.apply_unchecked(raw.X, 1), raw.y, 1)
        keys, rows = np.unique(keys, return_index=True)
        return Replay(self.encoding, columns, keys, self.rows.Z[np.ix_(rows, columns)])


def _outcomes(training: Training, cells: bool) -> list[Outcome]:
    X = training.data.X
    kinds = X.kinds if isinstance(X, Frame) else (NUMBERS,) * X.shape[1]
    columns = columns_of(numbers_of(X))
    outcomes = [
        category_terms(at, training, cells)
        if isinstance(X, Frame) and X.levels[at] and not np.isnan(columns[:, at]).all()
        else quantity_terms(at, kind, column_at(columns, at), training)
        for at, kind in enumerate(kinds)
    ]
    return with_words(outcomes, training)


def _warning(at: int, outcome: Outcome, training: Training) -> str:
    if outcome.treatment is None or outcome.treatment.reason != IDENTIFIERS:
        return outcome.warning
    if outcome.warning:
        return f"{outcome.warning}. It is left out"
    codes = training.codes[at][training.rows]
    example = training.data.X.levels[at][codes[codes >= 0].min()]
    return f"is left out: {IDENTIFIERS} ({excerpt(example)})"


def _has_no_values(X: Table, outcomes: list[Outcome]) -> bool:
    if any(outcome.terms for outcome in outcomes) or is_sparse(X):
        return False
    return bool(np.isnan(numbers_of(X)).all())


def _with_outcomes(encoding: Encoding, outcomes: list[Outcome]) -> Encoding:
    # With every column left out, one constant input still lets the fit find the targets' centre.
    terms = [term for each in outcomes for term in each.terms] or [_constant(outcomes[0])]
    codes = [each.code for each in outcomes if each.code is not None]
    return replace(
        encoding,
        treatments={at: each.treatment for at, each in enumerate(outcomes) if each.treatment},
        terms=Terms.of(terms + codes),
        levels=tuple(each.codes for each in outcomes if each.code is not None),
        lexicons={at: each.lexicon for at, each in enumerate(outcomes) if each.lexicon},
    )


def _constant(first: Outcome) -> Term:
    if first.code is None:
        return Term(0, Step.CONSTANT, 0.0)
    return first.code._replace(fill=0.0, entries=np.zeros_like(first.code.entries))


def learn_encoding(
    data: Data,
    missing: Missing = "auto",
    *,
    cells: bool = False,
    classes: int = 0,
    threads: int = 0,
    quiet: bool = False,
) -> Learned:
    """Learn the encoding of raw rows, and encode them.

    With `cells`, a category of many levels also gets a column of codes. With `classes`, y holds
    their codes. A `quiet` call doesn't warn about columns.
    """
    X = data.require_rows().X
    complete = require_values(X, data.names, missing != "refuse", data.name)
    if not quiet:
        warn_of_row_numbers(X, data.names)
    encoding = Encoding.identity(X.shape[1], data.names)
    training = Training(data, classes, threads)
    if complete and missing != "allow" and not isinstance(X, Frame) and training.named[1] is None:
        return Learned(encoding, Encoded.as_they_are(data), None)

    outcomes = _outcomes(training, cells)
    for at, outcome in enumerate(outcomes):
        if not quiet and (warning := _warning(at, outcome, training)):
            warn(f"X's {column_label(at, data.names)} {warning}", InputWarning)
    if not quiet and _has_no_values(X, outcomes):
        warn("every value of X is missing, so the model predicts a constant", InputWarning)
    deleted = data.weights is not None and not data.weights.all()
    gaps = not complete and (not deleted or has_gaps(data.without_zero_weights("allow").X))
    encoding = _with_outcomes(replace(encoding, takes_missing=gaps or missing == "allow"), outcomes)
    if complete and encoding.is_identity:
        return Learned(encoding, Encoded.as_they_are(data), None)

    Z, learned = replace(encoding, lexicons={}).apply_unchecked(X, threads), []
    for column, term in enumerate(term for outcome in outcomes for term in outcome.terms):
        if term.left_out.size:
            Z[:, column] = term.left_out
            learned.append(column)
    folds = training.folds if encoding.levels or learned else None
    Z = Z.astype(FLOAT32) if X.dtype.char == "f" else Z
    return Learned(
        encoding,
        Encoded.of(data, Z),
        folds,
        tuple(learned),
        None if folds is None else training.separate,
    )

"""The terms of a column of text or categories."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from robustelm._input.reading import MOST_INDICATORS
from robustelm._input.target_encoding import target_tables
from robustelm._input.terms import Step, Term
from robustelm._input.training import Training
from robustelm._input.treatment import INDICATORS, LEFT_OUT, TARGET_ENCODING, Treatment
from robustelm._input.values import TEXT
from robustelm._support.text import excerpt
from robustelm._types import Array

# A column is of identifiers if this share of its rows have a value that no other row has.
_ALONE = 0.9
# Under this share, such values are strays: one target, which may be wrong, is all that they have.
_STRAYS = 0.02
_MOST_INSPECTED = 64
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# For each kind that is often stored as text: what it looks like, and how to convert it.
_DISGUISES = {
    "dates": (
        r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{4}-\d\d"  # 2024-01-05, 5.1.24 or 2024-01
        rf"|([a-z]+, )?(\d\d?[- ]?)?{_MONTH}[- ]?(\d\d?,? )?\d\d+"  # 5 Jan 2024 or May 3, 2021
        r"|(?=\d\d?:))([ t,]*\d\d?:\d\d.{0,24})?",  # a time, after the day or by itself
        "pandas.to_datetime or Polars' str.to_datetime, with their format",
    ),
    "numbers": (
        r"[-+(\u2212]?[$€£¥₹]? ?[-+]?[.,]?\d[\d.,'\s]*(e[-+]?\d+)?\s?[%$€£)]?",
        "pandas.to_numeric or Polars' cast, once separators and placeholders are dealt with",
    ),
}


class Outcome(NamedTuple):
    """What is made of one column."""

    treatment: Treatment | None  # None for complete numbers
    terms: list[Term]
    warning: str = ""
    code: Term | None = None  # for the cell layer
    codes: int = 0  # how many it has
    out_of_fold: tuple[Array, ...] = ()  # each term's values for the training rows


def _disguise(levels: tuple[str, ...], counts: Array) -> str:
    """Return a warning if most of a text column's values look like numbers or dates."""
    common = np.argsort(-counts, kind="stable")[:_MOST_INSPECTED]
    values = [levels[code] for code in common if counts[code]]
    for kind, (pattern, remedy) in _DISGUISES.items():
        like = [value for value in values if re.fullmatch(pattern, value[:64].strip(), re.I)]
        if 2 * len(like) > len(values):
            odd = next((value for value in values if value not in like), None)
            return (
                f"is text that looks like {kind}, such as {excerpt(like[0])}"
                + ("" if odd is None else f", beside values such as {excerpt(odd)}")
                + f". No format is guessed: convert it with {remedy}, or make it categorical if "
                "these are labels"
            )
    return ""


def _lookup(at: int, values: Array) -> Term:
    """Return the term for the values of a column's levels, then a missing and an unseen one."""
    return Term(at, Step.LOOKUP, values[-2], entries=np.delete(values, -2))


def _indicators(at: int, counts: Array, weights: Array) -> list[Term]:
    """Give each level of several rows its own input. Any other is the average of those."""
    common = np.flatnonzero(counts > 1)
    if len(common) < 2:
        return []
    table = np.tile(weights[common] / weights[common].sum(), (len(counts), 1))
    table[common] = np.eye(len(common))
    return [_lookup(at, values) for values in table.T[: 1 if len(common) == 2 else None]]


def category_terms(at: int, training: Training, cells: bool) -> Outcome:
    """Return the terms of a column that has levels."""
    kind, _, raw_levels = training.data.X.column(at)
    raw_codes = training.codes[at]
    raw_counts = np.bincount(raw_codes[training.rows] + 1, minlength=len(raw_levels) + 1)[1:]
    warning = _disguise(raw_levels, raw_counts) if kind == TEXT else ""
    used, alone = np.flatnonzero(raw_counts), np.sum(raw_counts == 1) / max(raw_counts.sum(), 1)
    if len(used) > MOST_INDICATORS and alone >= _ALONE:
        reason = "nearly every row has a value of its own, as in identifiers or free text"
        example = excerpt(raw_levels[used[0]])
        warning = f"{warning}. It is left out" if warning else f"is left out: {reason} ({example})"
        return Outcome(Treatment(kind, LEFT_OUT, reason), [], warning)

    if alone < _STRAYS:
        used = np.flatnonzero(raw_counts > 1)

    # The levels in the order of their text, then a missing value, then an unseen level.
    order = sorted(used.tolist(), key=raw_levels.__getitem__)
    levels, count = tuple(raw_levels[code] for code in order), len(order) + 2
    positions = np.full(len(raw_levels) + 1, count - 1)
    positions[[*order, -1]] = np.arange(count - 1)
    counts = np.append(raw_counts[order], [len(training.rows) - raw_counts.sum(), 0])
    codes, size = positions.take(raw_codes), f"{len(levels):,} levels"

    if len(levels) <= MOST_INDICATORS:
        terms = _indicators(at, counts, np.bincount(codes, training.weights, count))
        if terms:
            return Outcome(Treatment(kind, INDICATORS, size, levels), terms, warning)
        return Outcome(Treatment(kind, LEFT_OUT, "fewer than two values recur"), [], warning)

    tables = target_tables(codes, count, training)
    if not tables and not cells:
        reason = f"its {size} differ no more than chance would make them"
        return Outcome(Treatment(kind, LEFT_OUT, reason), [], warning)
    entries = codes * tables[0].shape[1] + training.folds if tables else codes
    return Outcome(
        Treatment(kind, TARGET_ENCODING, size + ("" if tables else ", for the cells only"), levels),
        [_lookup(at, table[:, -1]) for table in tables],
        warning,
        _lookup(at, np.where(counts > 0, np.arange(count), -1.0)) if cells else None,
        len(levels) + bool(counts[-2]),
        tuple(table.take(entries) for table in tables),
    )

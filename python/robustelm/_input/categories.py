"""The terms of a column of text or categories."""

from __future__ import annotations

import numpy as np

from robustelm._input.disguises import disguise_warning
from robustelm._input.levels import key_of
from robustelm._input.profiles import profile_tables
from robustelm._input.reading import MOST_INDICATORS
from robustelm._input.target_encoding import target_tables
from robustelm._input.terms import Step, Term
from robustelm._input.training import Training
from robustelm._input.treatment import INDICATORS, LEFT_OUT, TARGET_ENCODING, Outcome, Treatment
from robustelm._input.values import NUMBERS, TEXT
from robustelm._support.text import excerpt
from robustelm._types import Array

# If this share of a column's levels have one row each, those are labels of rows and not of groups.
_LONE_LEVELS = 0.9
# Lone levels make a column identifiers if they hold this share of its rows.
_IDENTIFYING_ROWS = 0.3
# Under this share, they are strays: each rests on one target, which may be wrong.
_STRAY_ROWS = 0.02


def _lookup(at: int, values: Array) -> Term:
    """Return the term for the values of a column's levels, then a missing and an unseen one."""
    return Term(at, Step.LOOKUP, values[-2], entries=np.delete(values, -2))


def _sort_key(level: str) -> str:
    """Return what orders levels alike from any library. A number's text is the same in all."""
    key = key_of(level)
    return level if key is None or key.startswith(NUMBERS) else key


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
    warning = disguise_warning(raw_levels, raw_counts) if kind == TEXT else ""
    used, lone = np.flatnonzero(raw_counts), np.sum(raw_counts == 1)
    mostly_lone = len(used) > MOST_INDICATORS and lone >= _LONE_LEVELS * len(used)
    if mostly_lone and lone >= _IDENTIFYING_ROWS * raw_counts.sum():
        reason = "nearly every value occurs only once, as in identifiers or free text"
        example = excerpt(raw_levels[used[0]])
        warning = f"{warning}. It is left out" if warning else f"is left out: {reason} ({example})"
        return Outcome(Treatment(kind, LEFT_OUT, reason), [], warning)
    if mostly_lone or lone < _STRAY_ROWS * raw_counts.sum():
        used = np.flatnonzero(raw_counts > 1)

    # The levels in order, then a missing value, then an unseen level.
    order = sorted(used.tolist(), key=lambda code: _sort_key(raw_levels[code]))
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
    profiles = profile_tables(codes, count, training) if tables else []
    return Outcome(
        Treatment(kind, TARGET_ENCODING, size + ("" if tables else ", for the cells only"), levels),
        [_lookup(at, values) for values in (*(table[:, -1] for table in tables), *profiles)],
        warning,
        _lookup(at, np.where(counts > 0, np.arange(count), -1.0)) if cells else None,
        len(levels) + bool(counts[-2]),
        tuple(table.take(entries) for table in tables),
    )

"""The terms of a column of text or categories."""

from __future__ import annotations

import numpy as np

from robustelm._input.arrays import column_label
from robustelm._input.disguises import disguise_warning
from robustelm._input.levels import key_of
from robustelm._input.profiles import profile_tables
from robustelm._input.reading import MOST_INDICATORS
from robustelm._input.target_encoding import curve_tables, level_tables
from robustelm._input.terms import Step, Term
from robustelm._input.training import Training
from robustelm._input.treatment import INDICATORS, LEFT_OUT, TARGET_ENCODING, Outcome, Treatment
from robustelm._input.values import NUMBERED, NUMBERS, TEXT
from robustelm._types import Array

# If this share of a column's levels have one row each, those are labels of rows and not of groups.
_LONE_LEVELS = 0.9
# Lone levels make a column identifiers if they hold this share of its rows.
_IDENTIFYING_ROWS = 0.3
# Under this share, they are strays: each rests on one target, which may be wrong.
_STRAY_ROWS = 0.02
# If so many rows' levels lie in one fold alone, the levels are groups, or belong to them.
_NESTED_ROWS = 0.9
IDENTIFIERS = "nearly every value occurs only once, as in identifiers, and its words say nothing"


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


def _from_targets(at: int, codes: Array, count: int, training: Training, cells: bool) -> Outcome:
    """Return the terms that describe a column's many levels, and in the treatment only a reason."""
    folds = training.folds
    effects, frequencies = level_tables(codes, count, folds, training)
    unmet = frequencies[codes, folds] == 0
    is_nested = folds is not training.random_folds and unmet[training.rows].mean() > _NESTED_ROWS
    if is_nested and not cells:  # no later step relies on the folds, and only these terms can tell
        folds = training.random_folds
        effects, frequencies = level_tables(codes, count, folds, training)
    elif is_nested:
        return Outcome(None, [], unmet=unmet)
    curves = curve_tables(codes, count, folds, training)
    tables = [*effects, *[frequencies] * bool(effects), *(table for _, table in curves)]
    entries = codes * frequencies.shape[1] + folds
    terms = [_lookup(at, table[:, -1])._replace(left_out=table.take(entries)) for table in tables]
    if effects:
        terms += [_lookup(at, values) for values in profile_tables(codes, count, training)]
    columns = (column_label(each, training.data.names) for each in sorted({*dict(curves)}))
    reason = f", each with its own curve in {' and '.join(columns)}" if curves else ""
    return Outcome(Treatment("", "", reason), terms, effects=len(effects), unmet=unmet)


def _level_terms(at: int, used: Array, training: Training, cells: bool) -> Outcome:
    """Return the terms of a column in which these levels count, and any other is an unseen one."""
    kind, _, raw_levels = training.data.X.column(at)
    # The levels in order, then a missing value, then an unseen level.
    order = sorted(used.tolist(), key=lambda code: _sort_key(raw_levels[code]))
    levels, count = tuple(raw_levels[code] for code in order), len(order) + 2
    positions = np.full(len(raw_levels) + 1, count - 1)
    positions[[*order, -1]] = np.arange(count - 1)
    codes, size = positions.take(training.codes[at]), f"{len(levels):,} levels"
    counts = np.bincount(codes[training.rows], minlength=count)
    strays, counts[-1] = counts[-1] / len(training.rows), 0
    known = Treatment(kind, INDICATORS, size, levels, bool(counts[-2] > 1), float(strays))

    if len(levels) <= MOST_INDICATORS:
        terms = _indicators(at, counts, np.bincount(codes, training.weights, count))
        if not terms:
            return Outcome(Treatment(kind, LEFT_OUT, "fewer than two values recur"), [])
        return Outcome(known._replace(unmet=1.0) if at == training.named[0] else known, terms)

    outcome = _from_targets(at, codes, count, training, cells)
    if not outcome.terms and not cells:
        reason = f"its {size} differ no more than chance would make them"
        return Outcome(Treatment(kind, LEFT_OUT, reason), [])
    use = (
        outcome.treatment.reason if outcome.treatment and outcome.terms else ", for the cells only"
    )
    unmet = float(outcome.unmet[training.rows].mean())
    return outcome._replace(
        treatment=known._replace(role=TARGET_ENCODING, reason=size + use, unmet=unmet),
        code=_lookup(at, np.where(counts > 0, np.arange(count), -1.0)) if cells else None,
        codes=len(levels) + bool(counts[-2]),
    )


def category_terms(at: int, training: Training, cells: bool) -> Outcome:
    """Return the terms of a column that has levels, apart from those of its words."""
    kind, _, levels = training.data.X.column(at)
    counts = np.bincount(training.codes[at][training.rows] + 1, minlength=len(levels) + 1)[1:]
    used, lone = np.flatnonzero(counts), np.sum(counts == 1)
    has_many = len(used) > MOST_INDICATORS
    mostly_lone = has_many and lone >= _LONE_LEVELS * len(used)
    if mostly_lone and lone >= _IDENTIFYING_ROWS * counts.sum():
        outcome = Outcome(Treatment(kind, LEFT_OUT, IDENTIFIERS), [])
    else:
        without_lone = mostly_lone or lone < _STRAY_ROWS * counts.sum()
        counted = np.flatnonzero(counts > 1) if without_lone else used
        outcome = _level_terms(at, counted, training, cells)
    return outcome._replace(
        warning=disguise_warning(levels, counts) if kind == TEXT else "",
        is_wordy=has_many and kind != NUMBERED and key_of(levels[used[0]]) is None,
    )

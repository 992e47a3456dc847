"""Choosing the few columns that each column is predicted from, so that wide tables stay quick."""

from __future__ import annotations

import numpy as np

from robustelm._input.frame import Frame
from robustelm._support.randomness import generator
from robustelm._types import Array

MOST_INPUTS = 12
_ROWS, _BINS = 3_000, 8
_MOST_COMPARED = 64  # up to so many edges, trying each is quicker than a search


def bin_edges(values: Array, bins: int) -> Array:
    """Return the edges of at most that many bins of equal size, or of one for each value."""
    known = np.sort(values[~np.isnan(values)])
    distinct = np.unique(known)
    if len(distinct) <= bins:
        return distinct[1:]
    return np.unique(known[np.arange(1, bins) * len(known) // bins])


def binned(values: Array, edges: Array) -> Array:
    """Return each number's bin, from 1, and 0 if it is missing."""
    if len(edges) > _MOST_COMPARED:
        return np.where(np.isnan(values), 0, np.searchsorted(edges, values, "right") + 1)
    reached = np.ascontiguousarray(values) >= np.append(-np.inf, edges)[:, None]
    return np.asarray(reached.sum(axis=0, dtype=np.uint8), np.intp)


def codes_of(frame: Frame, at: int, bins: int) -> Array:
    """Return each row's level or bin in one column, from 1, and 0 if it is missing."""
    values = frame.values[:, at]
    return frame.codes(at) + 1 if frame.levels[at] else binned(values, bin_edges(values, bins))


def _summary(frame: Frame, at: int) -> Array:
    """Return a column as standardised numbers: ranks, or a random number for each level."""
    values = frame.values[:, at]
    if frame.levels[at]:
        numbers = generator(0, at).uniform(size=len(frame.levels[at]) + 1)[frame.codes(at)]
    else:
        known = np.sort(values[~np.isnan(values)])
        ranks = np.searchsorted(known, values) + np.searchsorted(known, values, "right")
        numbers = np.where(np.isnan(values), len(known), ranks)
    return np.asarray((numbers - numbers.mean()) / (numbers.std() or 1))


def _explained(codes: Array, summaries: Array) -> Array:
    """Return the share of each summary's variance that the codes explain, beyond chance."""
    order = np.argsort(codes, kind="stable")
    _, starts, counts = np.unique(codes[order], return_index=True, return_counts=True)
    between = (np.add.reduceat(summaries[order], starts) ** 2 / counts[:, None]).sum(axis=0)
    return np.asarray((between - len(counts) + 1) / max(len(codes) - len(counts) + 1, 1))


def related_columns(frame: Frame, usable: list[int]) -> dict[int, list[int]]:
    """Return the inputs of each usable column, the most related first. The rows are shuffled."""
    if not usable:
        return {}
    frame = frame.with_values(frame.values[:_ROWS])
    summaries = np.column_stack([_summary(frame, at) for at in usable])
    single = summaries.astype(np.float32)
    explained = np.array([_explained(codes_of(frame, at, _BINS), single) for at in usable])
    # A partial correlation shows a column that matters only beside others, as a term of a sum does.
    ridge = (0.01 + len(usable) / len(frame)) * np.eye(len(usable))
    precision = np.linalg.inv(summaries.T @ summaries / len(frame) + ridge)
    partial = precision**2 / np.outer(precision.diagonal(), precision.diagonal())
    strength = np.maximum(explained, explained.T) + 4 * partial
    np.fill_diagonal(strength, -np.inf)
    best = np.argsort(-strength, kind="stable")[:, : min(MOST_INPUTS, len(usable) - 1)]
    return {at: [usable[other] for other in best[place]] for place, at in enumerate(usable)}

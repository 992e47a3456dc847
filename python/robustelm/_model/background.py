"""Made-up rows that resemble the training rows, for predictions to be explained against."""

from __future__ import annotations

import numpy as np

from robustelm._model.network import Network
from robustelm._types import Array, Table

_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 256, 16, 2**16
# Neighbours that exchange their values. More would hide a row better, and blur correlations more.
_NEIGHBOURS = 4
# Multiples of the golden ratio fill the unit interval evenly, and follow no period in the rows.
_PLACES = np.arange(1, _MOST_ROWS + 1) * (5**0.5 - 1) / 2 % 1


def _size_for(width: int) -> int:
    return max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_VALUES // width))


def sample_of(inputs: Table) -> Table:
    """Copy a few of the encoded training rows. This is all that a fit pays for a background."""
    rows, size = inputs.shape[0], _size_for(inputs.shape[1])
    return inputs.copy() if rows <= size else inputs[(_PLACES[:size] * rows).astype(np.intp)]


def _neighbourhoods(points: Array, rows: Array) -> list[Array]:
    """Halve the rows across their longest extent, again and again."""
    if len(rows) < 2 * _NEIGHBOURS:
        return [rows]
    centred = points[rows] - points[rows].mean(axis=0)
    direction = centred[np.argmax(np.abs(centred).sum(axis=1))]
    direction = (centred @ direction) @ centred  # a step towards the first principal axis
    halves = np.array_split(rows[np.argsort(centred @ direction, kind="stable")], 2)
    return [part for half in halves for part in _neighbourhoods(points, half)]


def _without_unique_values(columns: Array) -> Array:
    """Move each value that only one row has a little way towards the next in its column."""
    order = np.argsort(columns, axis=0, kind="stable")
    ranked = np.take_along_axis(columns, order, axis=0)
    differs = np.pad(ranked[1:] != ranked[:-1], ((1, 1), (0, 0)), constant_values=True)
    following = np.concatenate([ranked[1:], ranked[-2:][:1]])
    share = np.random.RandomState(0).uniform(0.1, 0.4, ranked.shape)
    moved = np.where(differs[:-1] & differs[1:], (1 - share) * ranked + share * following, ranked)
    result = np.empty_like(columns)
    np.put_along_axis(result, order, moved, axis=0)
    return result


def standardised(rows: Array) -> Array:
    """Return columns of mean 0 and deviation 1, or 0, without overflow at any size."""
    rows = rows / np.maximum(np.abs(rows).max(axis=0), 1e-300)
    result: Array = (rows - rows.mean(axis=0)) / np.maximum(rows.std(axis=0), 1e-12)
    return result


def background_from(sample: Table, sources: Array, codes: int) -> Array:
    """Return rows with the sample's distribution in each column, and its strong correlations.

    Each takes its values from several neighbouring rows, so that none is a training row. The
    inputs that come from one of the caller's columns, by `sources`, stay together. The last
    `codes` inputs number the levels of categories, so they have no values in between.
    """
    rows = np.array(sample if isinstance(sample, np.ndarray) else sample.toarray(), np.float64)
    points = np.clip(standardised(rows), -3, 3)
    turns = np.unique(sources, return_inverse=True)[1]
    for group in _neighbourhoods(points, np.arange(len(rows))):
        donors = group[np.add.outer(np.arange(len(group)), turns) % len(group)]
        rows[group] = np.take_along_axis(rows, donors, axis=0)
    numbers = slice(rows.shape[1] - codes)
    rows[:, numbers] = _without_unique_values(rows[:, numbers])
    return rows


def assumed_background(network: Network) -> Array:
    """Return independent normal columns of the centre and spread that a network scales by."""
    width = len(network.offset)
    half = np.random.RandomState(0).standard_normal((_size_for(width) // 2, width))
    scaled = np.clip(np.concatenate([half, -half]) / half.std(axis=0), network.low, network.high)
    used = network.factor != 0
    result: Array = network.offset + used * scaled / np.where(used, network.factor, 1)
    return result

"""Made-up rows that resemble the training rows, for predictions to be explained against."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from robustelm._model.network import Network
from robustelm._types import Array, Table

_MOST_ROWS, _FEWEST_ROWS, _MOST_VALUES = 256, 16, 2**16
# Neighbours that exchange their values. More would hide a row better, and blur correlations more.
_NEIGHBOURS = 4
# The sample is drawn from at most so many rows, in strata that end where a prediction is so many
# deviations from the mean.
_MOST_CANDIDATES, _REACHES = 2**15, (2, 4, 8)


class Sample(NamedTuple):
    """A few encoded training rows, stratum by stratum."""

    rows: Table
    sizes: list[int]  # of each stratum here
    shares: Array  # of the training rows, that each stratum holds


class Background(NamedTuple):
    """Encoded rows that resemble the training rows."""

    rows: Array  # (rows, inputs)
    weights: Array  # they sum to 1

    @classmethod
    def even(cls, rows: Array) -> Background:
        """Return rows that count equally."""
        return cls(rows, np.full(len(rows), 1 / len(rows)))


def _size_for(width: int) -> int:
    return max(_FEWEST_ROWS, min(_MOST_ROWS, _MOST_VALUES // width))


def _scattered(rows: int, count: int) -> Array:
    """Return a position in each of `count` equal stretches, which follows no period in the rows."""
    edges = np.arange(count + 1) * rows // count
    within = np.arange(1, count + 1) * (5**0.5 - 1) / 2
    return np.asarray(edges[:-1] + ((within - np.floor(within)) * np.diff(edges)).astype(np.intp))


def sample_of(inputs: Table, fitted: Array) -> Sample:
    """Copy a few of the encoded training rows. This is all that a fit pays for a background.

    Half of them go by the squared distance of their `fitted` values, of shape (rows, outputs), from
    the mean. So the few rows in which a rare column moves the prediction far are well represented.
    """
    rows, size = inputs.shape[0], _size_for(inputs.shape[1])
    if rows <= size:
        return Sample(inputs.copy(), [rows], np.ones(1))
    places = np.arange(rows) if rows <= _MOST_CANDIDATES else _scattered(rows, _MOST_CANDIDATES)
    scores = standardised(fitted[places])
    squares = np.mean(scores**2, axis=1)
    strata = np.asarray(np.searchsorted(np.square(_REACHES), squares))
    for outer in range(len(_REACHES), 0, -1):
        if np.count_nonzero(members := strata == outer) < _NEIGHBOURS:  # too few to hide among
            strata[members] -= 1
    counts, masses = np.bincount(strata), np.bincount(strata, 1 + squares)
    counts, masses = counts[counts > 0], masses[counts > 0]
    sizes = np.minimum(np.maximum(size * masses // masses.sum(), _NEIGHBOURS), counts).astype(int)
    keys = strata * 2**12 + np.clip(2**11 + 64 * scores[:, 0], 0, 2**12 - 1)
    order = np.argsort(keys.astype(np.uint16), kind="stable")  # of short integers, in linear time
    starts = np.cumsum(counts) - counts
    chosen = np.concatenate(
        [at + _scattered(*each) for at, *each in zip(starts, counts, sizes, strict=True)]
    )
    return Sample(inputs[places[order[chosen]]], sizes.tolist(), counts / len(places))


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


def background_from(sample: Sample, sources: Array, codes: int) -> Background:
    """Return rows with the sample's distribution in each column, and its strong correlations.

    Each takes its values from several neighbouring rows, so that none is a training row. The
    inputs that come from one of the caller's columns, by `sources`, stay together. The last
    `codes` inputs number the levels of categories, so they have no values in between.
    """
    rows, sizes, shares = sample
    rows = np.array(rows if isinstance(rows, np.ndarray) else rows.toarray(), np.float64)
    points = np.clip(standardised(rows), -3, 3)
    turns = np.unique(sources, return_inverse=True)[1]
    strata = np.split(np.arange(len(rows)), np.cumsum(sizes)[:-1])
    for group in (group for stratum in strata for group in _neighbourhoods(points, stratum)):
        donors = group[np.add.outer(np.arange(len(group)), turns) % len(group)]
        rows[group] = np.take_along_axis(rows, donors, axis=0)
    numbers = slice(rows.shape[1] - codes)
    rows[:, numbers] = _without_unique_values(rows[:, numbers])
    return Background(rows, np.repeat(shares / sizes, sizes))


def herded(rows: Array, weights: Array) -> Array:
    """Order half of the rows so that the first few have the means and spreads of all."""
    columns = np.clip(standardised(rows), -3, 3)
    moments = np.hstack([columns, columns**2 / 2])
    moments -= weights @ moments
    products = moments @ moments.T
    costs, chosen = products.diagonal().copy(), np.empty(len(rows) // 2, np.intp)
    for turn in range(len(chosen)):
        chosen[turn] = row = costs.argmin()
        costs += 2 * products[row]
        costs[row] = np.inf
    return chosen


def assumed_background(network: Network) -> Background:
    """Return independent normal columns of the centre and spread that a network scales by."""
    width = len(network.offset)
    half = np.random.RandomState(0).standard_normal((_size_for(width) // 2, width))
    scaled = np.clip(np.concatenate([half, -half]) / half.std(axis=0), network.low, network.high)
    used = network.factor != 0
    return Background.even(network.offset + used * scaled / np.where(used, network.factor, 1))

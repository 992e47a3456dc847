"""Some of the training rows, in the form in which the core asks what their columns explain."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from robustelm import _native
from robustelm._input.frame import Frame
from robustelm._input.reading import MOST_INDICATORS, numbers_of
from robustelm._input.values import WITH_LEVELS
from robustelm._support.lazy import lazy
from robustelm._types import Array, Table


class Factor(NamedTuple):
    """A column of levels, as in cpp/encoding/rows.hpp."""

    codes: Array  # int32
    levels: int
    ordered: bool = False

    @classmethod
    def of_codes(cls, codes: Array, levels: int) -> Factor:
        """Return the factor of codes from 0 to `levels` - 1."""
        return cls(np.ascontiguousarray(codes, np.int32), levels)

    @classmethod
    def of_quantity(cls, values: Array) -> Factor:
        """Return bins of equal counts, and one for gaps."""
        return cls(_native.core.rank_bins(values), _native.core.rank_knots + 2, True)


class Leftover(NamedTuple):
    """What an additive fit leaves of a target, and how far each row is believed."""

    residuals: Array
    weights: Array


class Study:
    """The given `rows` of X, which have these folds and weights, and these `ranks` of targets."""

    def __init__(self, X: Table, rows: Array, folds: Array, weights: Array, ranks: Array) -> None:
        self.X, self.rows, self.folds, self.ranks = X, rows, folds, ranks
        self.weights = weights / weights.mean()

    def standard(self, series: Array) -> Array:
        """Return each of several series with a mean of 0 and a variance of 1, or 0."""
        centred = series - np.average(series, 1, self.weights)[:, None]
        spreads = np.sqrt(np.average(centred**2, 1, self.weights))[:, None]
        return np.asarray(np.where(spreads > 1e-9, centred, 0) / np.maximum(spreads, 1e-9))

    @lazy
    def targets(self) -> Array:
        """About the normal scores of each output: Tukey's approximation from the ranks."""
        return self.standard(self.ranks**0.14 - (1 - self.ranks) ** 0.14)

    @lazy
    def is_robust(self) -> bool:
        """Whether rows may be doubted. Beside one value in half of them, all others would be."""
        middles = np.median(self.ranks, axis=1)[:, None]
        return bool((self.ranks == middles).mean(axis=1).max() < 0.5)

    @lazy
    def quantities(self) -> dict[int, Factor]:
        """The columns without levels."""
        X = self.X
        return {
            at: Factor.of_quantity(numbers_of(X)[:, at][self.rows])
            for at in range(X.shape[1])
            if not (isinstance(X, Frame) and X.kinds[at] in WITH_LEVELS)
        }

    @lazy
    def categories(self) -> dict[int, Factor]:
        """The columns with levels, of which only those of these rows count."""
        factors = {}
        for at, levels in enumerate(self.X.levels if isinstance(self.X, Frame) else ()):
            if levels:
                codes = np.fmax(self.X.values[:, at][self.rows], -1).astype(np.intp) + 1
                places = np.cumsum(np.bincount(codes) > 0) - 1
                factors[at] = Factor.of_codes(places[codes], int(places[-1]) + 1)
        return factors

    @lazy
    def ranked_numbers(self) -> Array:
        """The rows' centred ranks in each of the `quantities`. A gap has rank 0."""
        ranks = []
        for bins, levels, _ in self.quantities.values():
            if (present := bins < levels - 1).any():
                middle = np.average(bins, weights=present * self.weights)
                ranks.append(present * (bins - middle) / (levels - 2))
        return np.array(ranks)

    def simple_factors(self, without: Iterable[int] = ()) -> list[Factor]:
        """Return the columns whose effects need so few numbers that they can't learn a row."""
        few = {
            at: each for at, each in self.categories.items() if each.levels <= MOST_INDICATORS + 1
        }
        columns, omitted = self.quantities | few, set(without)
        return [each for at, each in columns.items() if at not in omitted]

    @lazy
    def grouping_factors(self) -> list[Factor]:
        """The other columns with levels, unless those have under two rows each."""
        most = len(self.rows) / 2
        return [
            each for each in self.categories.values() if MOST_INDICATORS + 1 < each.levels < most
        ]

    def leftover(
        self, factors: list[Factor], target: Array, weights: Array | None = None
    ) -> Leftover:
        """Fit a target to these columns and the `grouping_factors`, by given or robust weights."""
        robust = weights is None and self.is_robust
        weights = self.weights if weights is None else weights
        columns = [*self.grouping_factors, *factors]
        return Leftover(*_native.core.leftover(self.folds, weights, columns, target, robust))

    @lazy
    def leftovers(self) -> list[Leftover]:
        """What all the columns leave of each of the first few targets."""
        return [self.leftover(self.simple_factors(), target) for target in self.targets[:3]]

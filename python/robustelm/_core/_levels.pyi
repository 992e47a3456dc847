from collections.abc import Sequence
from typing import TypeAlias

from robustelm._types import Array

_Factor: TypeAlias = tuple[Array, int, bool]

rank_knots: int

def target_scales(targets: Array, sample: Array) -> tuple[Array, Array]: ...
def rank_bins(values: Array) -> Array: ...
def level_means(
    folds: Array, weights: Array, category: _Factor, scores: Array
) -> tuple[list[Array], float, Array]: ...
def level_centres(
    folds: Array, weights: Array, category: _Factor, places: Array, threads: int
) -> Array: ...
def leftover(
    folds: Array, weights: Array, factors: Sequence[_Factor], targets: Array, robust: bool
) -> tuple[Array, Array]: ...
def level_curves(
    folds: Array, weights: Array, category: _Factor, quantities: Sequence[_Factor], residuals: Array
) -> list[tuple[int, Array]]: ...

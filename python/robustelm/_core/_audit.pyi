"""What cpp/bindings/bind_audit.cpp defines. `cells` has a row for each cell."""

from robustelm._audit.spread import Spread
from robustelm._types import Array

def cell_standings(spread: Spread, cells: Array, /) -> Array:
    """From (value, expected), return (worse, tied)."""

def fit_cell_agreement(cells: Array, strata: int, steps: int, /) -> Array:
    """From (worse, tied, density as an error, stratum), return each stratum's weights."""

def cell_agreement(weights: Array, cells: Array, /) -> Array:
    """From (worse, tied, stratum), return (likelihood as sound,)."""

def weigh_cells(spread: Spread, weights: Array, cells: Array, digits: bool, zero: bool, /) -> Array:
    """From (value, expected, stratum), return u, and the likelihood as sound and each error."""

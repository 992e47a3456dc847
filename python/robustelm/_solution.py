"""The result of solving for the output weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from robustelm._methods import Method
from robustelm._types import Array, read_only


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The output weights, how they were reached, and what the method made of each row.

    The per-row fields survive pickling. They are None after `load`, and from a stream, chunks or
    Dask.

    Attributes
    ----------
    coef : ndarray of shape (n_hidden,) or (n_hidden, n_outputs)
    objective : ndarray of shape (n_iter + 1,)
        The method's objective at the start and after each step.
    converged : bool
        False if the method stopped because it reached ``max_iter``.
    method : Method
        The method, with the values chosen in place of every "auto".
    residuals : ndarray shaped like y, or None
        ``y`` minus the fit.
    weights : ndarray of shape (n_rows,), or None
        The method's weight for each row, as a factor on its sample weight; 0 where that is 0.
    """

    coef: Array
    objective: Array
    converged: bool
    method: Method
    residuals: Array | None
    weights: Array | None

    def __post_init__(self) -> None:
        for array in (self.coef, self.objective, self.residuals, self.weights):
            if array is not None:
                read_only(array)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @property
    def n_iter(self) -> int:
        """The number of steps after the start."""
        return len(self.objective) - 1

    def __repr__(self) -> str:
        return f"Solution(method={self.method}, n_iter={self.n_iter}, converged={self.converged})"
